// An exception that nobody catches, from a loop in an inlined method.
#include <cstdio>
#include <string>
#include <vector>

struct Shelf {
    std::string label;
    std::vector<int> counts;

    int take(size_t first, size_t wanted) const {
        int taken = 0;
        size_t end = first + wanted;
        for (size_t slot = first; slot < end; slot++)
            taken += counts.at(slot);
        return taken;
    }
};

__attribute__((noinline)) int order(const Shelf &shelf, int boxes) {
    int spare = boxes / 2;
    size_t wanted = boxes + spare;
    std::string note = shelf.label + " order";
    std::puts(note.c_str());
    return shelf.take(1, wanted) * 2;
}

int main(int argc, char **) {
    Shelf shelf{"north", {5, 6, 7}};
    int boxes = argc + 3;
    bool is_large = boxes > 2;
    return order(shelf, boxes) + is_large;
}

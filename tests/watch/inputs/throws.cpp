// Exceptions leave frames behind, and land in others.
#include <cstdio>
#include <stdexcept>
#include <string>
#include <vector>

[[gnu::noinline]] int check(int value) {
    int squared = value * value;
    if (value % 2)
        throw std::runtime_error("odd");
    return value; // check
}

[[gnu::noinline]] int gather(int count) {
    std::vector<int> evens;
    std::string log = "log";
    int failures = 0;
    for (int value = 0; value < count; value++) {
        int tag = value + 50;
        try {
            evens.push_back(check(value));
        } catch (const std::logic_error &) {
            failures += 100;
        } catch (const std::runtime_error &error) {
            failures += 1;
            log += '!'; // caught
        }
    }
    std::printf("%s\n", log.c_str()); // gathered
    return evens.size();
}

int main(int argc, char **) { return gather(argc + 4) - 3; }

namespace shapes {
struct Shape {
  virtual ~Shape() {}
  virtual double area() const = 0;
  static constexpr long limit = -5;
};
template <typename T, int Sides> struct Polygon final : virtual Shape {
  T side;
  explicit Polygon(T side) : side(side) { if (side < 0) throw Sides; }
  double area() const override { return side * side * Sides / 4.0; }
};
}
using namespace shapes;
void keep(Shape *, double (Shape::*)() const);

double measure(int side) try {
  static Polygon<float, 3> shared(1.5f);
  Polygon<int, 4> square(side);
  auto scaled = [&, factor = 2](const Shape &shape) { return shape.area() * factor + side; };
  keep(&square, &Shape::area);
  return scaled(square) + scaled(shared);
} catch (int sides) {
  return sides + Shape::limit;
}

use std::hint::black_box;

#[derive(Clone, Copy)]
enum Shape {
    Dot,
    Line(u32),
    Frame { width: u16, height: u16 },
}

#[inline(never)]
fn area(shape: Shape, scale: Option<u8>, pair: (i8, f32)) -> u32 {
    let size = match shape {
        Shape::Dot => 0,
        Shape::Line(length) => length,
        Shape::Frame { width, height } => u32::from(width) * u32::from(height),
    };
    black_box(pair);
    black_box(size) * u32::from(scale.unwrap_or(1))
}

fn main() {
    let frame = Shape::Frame { width: 3, height: 4 };
    for shape in [Shape::Dot, Shape::Line(7), frame] {
        black_box(area(black_box(shape), black_box(Some(2)), (-1, 0.5)));
    }
}

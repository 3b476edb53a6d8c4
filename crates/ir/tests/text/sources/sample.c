typedef __builtin_va_list list;
typedef float quad __attribute__((vector_size(16)));
struct packet { unsigned kind : 3; _Bool urgent; long double weight; union { char text[5]; short code; }; };
enum level { LOW = -1, HIGH = 1 << 30 };

_Thread_local _Atomic int calls;
const struct packet first = { 2, 1, 0.1L, { "hi\n" } };
void sink(const void *);

int total(int count, ...) {
  list arguments;
  int sum = 0;
  __builtin_va_start(arguments, count);
  while (count--) sum += __builtin_va_arg(arguments, int);
  __builtin_va_end(arguments);
  return sum + calls++;
}

int interpret(const unsigned char *code, int size, enum level level, quad scale) {
  static const void *handlers[] = { &&add, &&stop };
  struct packet copy = first;
  float samples[size];
  int value = level;
  for (int i = 0; i < size; i++) samples[i] = code[i] * 1e-6f * scale[i & 3];
  sink(samples);
add:
  switch (*code) {
    case 1: case 5: value += copy.kind; break;
    case 9: __asm__ volatile("" : "+r"(value)); break;
    default: sink(&copy);
  }
  goto *handlers[*code++ & 1];
stop:
  return value;
}

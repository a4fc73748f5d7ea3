#include "inner.h"

extern "C" int square(int number) { return multiply(number, number); }

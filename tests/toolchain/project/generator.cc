#include <stdio.h>

int main() { return puts("made on the host") < 0; }

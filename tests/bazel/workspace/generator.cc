#include <stdio.h>

extern "C" int square(int number);

int main() {
  // The regular expression gives the compiler some seconds of work, in which a test can end it.
  printf(
      "#include <regex>\n"
      "extern \"C\" int square(int number);\n"
      "extern \"C\" int generated() {\n"
      "  return std::regex_match(\"x\", std::regex(\"x\")) ? square(1) * %d : 0;\n"
      "}\n",
      square(7));
}

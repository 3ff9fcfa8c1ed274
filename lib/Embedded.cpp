#include "lib/Embedded.h"

#define OC_EMBED(name, path)                                                   \
  asm(".pushsection .rodata\n"                                                 \
      ".balign 16\n" #name "Begin: .incbin \"" path "\"\n" #name "End:\n"      \
      ".popsection");                                                          \
  extern "C" __attribute__((visibility("hidden"))) const char name##Begin[],   \
      name##End[];

OC_EMBED(runtime, OC_RUNTIME_OBJECT)
OC_EMBED(header, OC_MODEL_HEADER)

namespace oc {

std::string_view runtimeObject() { return {&runtimeBegin[0], &runtimeEnd[0]}; }
std::string_view modelHeader() { return {&headerBegin[0], &headerEnd[0]}; }

} // namespace oc

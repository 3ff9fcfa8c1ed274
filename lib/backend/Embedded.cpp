#include "lib/backend/Embedded.h"

#define OC_EMBED(name, path)                                                   \
  asm(".pushsection .rodata\n"                                                 \
      ".balign 16\n" #name "Begin: .incbin \"" path "\"\n" #name "End:\n"      \
      ".popsection");                                                          \
  extern "C" __attribute__((visibility("hidden"))) const char name##Begin[],   \
      name##End[];

OC_EMBED(x86Runtime, OC_RUNTIME "/core-x86_64.o")
OC_EMBED(armRuntime, OC_RUNTIME "/core-aarch64.o")
OC_EMBED(x86Text, OC_RUNTIME "/text-x86_64.o")
OC_EMBED(armText, OC_RUNTIME "/text-aarch64.o")
OC_EMBED(header, OC_MODEL_HEADER)

namespace oc {

std::string_view runtimeObject(bool isX86) {
  if (isX86)
    return {&x86RuntimeBegin[0], &x86RuntimeEnd[0]};
  return {&armRuntimeBegin[0], &armRuntimeEnd[0]};
}
std::string_view textRuntimeObject(bool isX86) {
  if (isX86)
    return {&x86TextBegin[0], &x86TextEnd[0]};
  return {&armTextBegin[0], &armTextEnd[0]};
}
std::string_view modelHeader() { return {&headerBegin[0], &headerEnd[0]}; }

} // namespace oc

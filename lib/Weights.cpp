#include "lib/Weights.h"

#include "dialects/rt/Ops.h"
#include "lib/Errors.h"
#include "passes/Target.h"

#include "llvm/BinaryFormat/ELF.h"

namespace oc {

using namespace llvm::ELF;

Weights::Weights(ModuleOp lowered) {
  auto layout =
      lowered->getAttrOfType<ArrayAttr>(rt::RTDialect::weightsAttrName);
  for (auto entry : layout.getAsRange<ArrayAttr>()) {
    uint64_t offset = cast<IntegerAttr>(entry[0]).getInt();
    auto constant = cast<TypedAttr>(entry[1]);
    constants.emplace_back(offset, constant);
    bytes = offset + nn::byteSize(constant.getType()).getOffset();
  }
}

uint64_t Weights::alignment() const {
  constexpr uint64_t hugePage = 2 << 20;
  return bytes >= 8 * hugePage ? hugePage : Target::cacheLineBytes;
}

void Weights::forEach(function_ref<void(uint64_t, StringRef)> visit) const {
  for (auto [offset, constant] : constants)
    visit(offset, valueOrThrow(nn::readConstant(constant))->getBuffer());
}

namespace {
/// All of the object but the weights, which follow it. LLVM's object writer
/// would want them all in memory.
struct alignas(Target::cacheLineBytes) ObjectHead {
  Elf64_Ehdr file;
  Elf64_Shdr sections[4];
  Elf64_Sym symbols[2];
  char names[64];
};
} // namespace

static ObjectHead makeHead(uint64_t weightBytes, uint64_t alignment,
                           uint16_t machine) {
  enum Section : uint8_t { Data = 1, Symbols, Names };
  ObjectHead head;
  std::memset(&head, 0, sizeof head);
  uint32_t namesEnd = 1;
  auto addName = [&](StringRef name) {
    llvm::copy(name, head.names + namesEnd);
    return std::exchange(namesEnd, namesEnd + name.size() + 1);
  };

  head.file = {
      .e_ident = {0x7f, 'E', 'L', 'F', ELFCLASS64, ELFDATA2LSB, EV_CURRENT},
      .e_type = ET_REL,
      .e_machine = machine,
      .e_version = EV_CURRENT,
      .e_shoff = offsetof(ObjectHead, sections),
      .e_ehsize = sizeof(Elf64_Ehdr),
      .e_shentsize = sizeof(Elf64_Shdr),
      .e_shnum = std::size(head.sections),
      .e_shstrndx = Names};
  head.sections[Data] = {.sh_name = addName(".weights"),
                         .sh_type = SHT_PROGBITS,
                         .sh_flags = SHF_ALLOC,
                         .sh_offset = sizeof head,
                         .sh_size = weightBytes,
                         .sh_addralign = alignment};
  head.sections[Symbols] = {.sh_name = addName(".symtab"),
                            .sh_type = SHT_SYMTAB,
                            .sh_offset = offsetof(ObjectHead, symbols),
                            .sh_size = sizeof head.symbols,
                            .sh_link = Names,
                            .sh_info = 1, // the first symbol that is not local
                            .sh_entsize = sizeof(Elf64_Sym)};
  head.sections[Names] = {.sh_name = addName(".strtab"),
                          .sh_type = SHT_STRTAB,
                          .sh_offset = offsetof(ObjectHead, names),
                          .sh_size = sizeof head.names};
  head.symbols[1] = {.st_name = addName(rt::RTDialect::weightsName),
                     .st_shndx = Data,
                     .st_size = weightBytes};
  head.symbols[1].setBindingAndType(STB_GLOBAL, STT_OBJECT);
  return head;
}

void Weights::writeObject(raw_ostream &os, uint16_t elfMachine) const {
  ObjectHead head = makeHead(bytes, alignment(), elfMachine);
  os.write(reinterpret_cast<const char *>(&head), sizeof head);
  uint64_t written = 0;
  forEach([&](uint64_t offset, StringRef data) {
    os.write_zeros(offset - written) << data;
    written = offset + data.size();
  });
}

} // namespace oc

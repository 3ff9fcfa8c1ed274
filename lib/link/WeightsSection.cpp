#include "lib/link/WeightsSection.h"

#include "dialects/rt/Ops.h"
#include "lib/Errors.h"
#include "passes/target/Tuning.h"

#include "llvm/BinaryFormat/ELF.h"
#include "llvm/Object/ELF.h"

namespace oc {

using namespace llvm::ELF;

namespace {
struct ObjectHead {
  Elf64_Ehdr file;
  Elf64_Shdr sections[4];
  Elf64_Sym symbols[2];
  char names[64];
  alignas(tuning::cacheLineBytes) char placeholder[tuning::cacheLineBytes];
};
} // namespace

static ObjectHead makeHead(uint64_t alignment, uint16_t machine) {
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
                         .sh_offset = offsetof(ObjectHead, placeholder),
                         .sh_size = sizeof head.placeholder,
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
                     .st_shndx = Data};
  head.symbols[1].setBindingAndType(STB_GLOBAL, STT_OBJECT);
  return head;
}

std::string placeholderObject(const Weights &weights,
                              const Platform &platform) {
  ObjectHead head =
      makeHead(weights.alignment(), platform.isX86() ? EM_X86_64 : EM_AARCH64);
  return {reinterpret_cast<const char *>(&head), sizeof head};
}

void writeWithWeights(raw_ostream &os, StringRef linked,
                      const Weights &weights) {
  using File = llvm::object::ELF64LEFile;
  std::string copy = linked.str();
  File file = valueOrThrow(File::create(copy));
  File::Elf_Shdr_Range sections = valueOrThrow(file.sections());
  uint64_t start =
      llvm::find_if(sections, [&](const File::Elf_Shdr &section) {
        return valueOrThrow(file.getSectionName(section)) == ".weights";
      })->sh_offset;
  uint64_t growth = llvm::alignTo(weights.size(), tuning::cacheLineBytes);
  // The weights go before the placeholder, in the last segment if there is one.
  auto adjust = [&](const auto &offset, const auto &...sizes) {
    auto grow = [&](const auto &field) {
      const_cast<std::remove_cvref_t<decltype(field)> &>(field) += growth;
    };
    if (offset > start)
      grow(offset);
    else
      ((offset + sizes > start ? grow(sizes) : void()), ...);
  };
  for (const File::Elf_Shdr &section : sections)
    if (section.sh_type != SHT_NOBITS)
      adjust(section.sh_offset, section.sh_size);
  for (const File::Elf_Phdr &segment : valueOrThrow(file.program_headers()))
    if (segment.p_offset + segment.p_filesz > start)
      adjust(segment.p_offset, segment.p_filesz, segment.p_memsz);
  adjust(file.getHeader().e_shoff);

  os << StringRef(copy).take_front(start);
  weights.write(os, growth);
  os << StringRef(copy).drop_front(start);
}

} // namespace oc

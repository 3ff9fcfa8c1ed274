#include "tools/onnx-run/csv/Layout.h"

#include "lib/Errors.h"

#include "llvm/ADT/DenseSet.h"
#include "llvm/ADT/Sequence.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FormatVariadic.h"

namespace oc::csv {

static std::string nameOf(const Layout &layout, size_t column) {
  return layout.header && layout.header->isNamed(column)
             ? cited(layout.header->names[column])
             : std::to_string(column + 1);
}

std::string Layout::describe(size_t column) const {
  return "column " + nameOf(*this, column);
}

/// The first few and the last, for a message.
static std::string abridge(std::vector<std::string> items) {
  constexpr ptrdiff_t shown = 12;
  if (std::ssize(items) > shown + 2)
    *items.erase(items.begin() + shown, items.end() - 2) = "...";
  return llvm::join(items, ", ");
}

namespace {
class ColumnMatcher {
public:
  ColumnMatcher(Layout &layout, ArrayRef<Target> targets,
                const Options &options)
      : layout(layout), header(layout.header), targets(targets),
        options(options), sample(sampleRecords(layout.rows)) {}

  void match() {
    countFields();
    isTaken.resize(layout.fieldCount);
    layout.columns.resize(targets.size());
    for (const std::string &name : options.droppedColumns)
      takeChosen(name, "--drop-columns");
    std::vector<size_t> unmatched;
    for (auto [number, target] : llvm::enumerate(targets))
      if (!matchByName(target, layout.columns[number]))
        unmatched.push_back(number);
    if (unmatched.empty())
      return;
    if (header && targets.size() > 1 &&
        (unmatched.size() > 1 || widthOf(targets[unmatched[0]]) == 1))
      refuseAsMissing(unmatched);
    matchByPosition(unmatched);
  }

private:
  /// The rows may have more or fewer empty fields at their end than the header.
  void countFields() {
    size_t named = header ? header->names.size() : 0;
    while (named > 0 && trimmed(header->names[named - 1]).empty())
      --named;
    layout.fieldCount =
        std::max(named, sample.empty() ? 0 : sample[0].fields.size());
    for (size_t column = header ? header->names.size() : layout.fieldCount;
         column < layout.fieldCount; ++column)
      layout.margins.push_back(column);
  }

  std::string list(const auto &columns) const {
    std::vector<std::string> names;
    for (size_t column : columns)
      names.push_back(nameOf(layout, column));
    return abridge(names);
  }

  std::string listAll() const {
    return list(llvm::seq<size_t>(layout.fieldCount));
  }

  std::optional<size_t> findColumn(StringRef name) {
    SmallVector<size_t> found;
    if (header)
      found = header->find(name);
    if (found.empty() || found[0] >= layout.fieldCount)
      return std::nullopt;
    if (found.size() > 1)
      throw Error(llvm::formatv(
          "line {0}: columns {1} and {2} could both be {3}; rename one, or "
          "give its number with --columns",
          header->line, found[0] + 1, found[1] + 1, cited(name)));
    StringRef spelling = header->names[found[0]];
    layout.isPadded |=
        trimmed(spelling) != spelling &&
        Header({.fields = {{trimmed(spelling)}}}).find(name).size() == 1;
    return found[0];
  }

  size_t takeChosen(StringRef name, StringRef flag) {
    std::optional<size_t> column = findColumn(name);
    if (size_t number = 0; !column && !name.getAsInteger(10, number) &&
                           number >= 1 && number <= layout.fieldCount)
      column = number - 1;
    if (!column)
      throw Error(llvm::formatv("{0} names {1}, but the columns are {2}", flag,
                                cited(name), listAll()));
    isTaken[*column] = true;
    return *column;
  }

  /// False if the target still needs columns.
  bool matchByName(const Target &target, std::vector<size_t> &columns) {
    for (const std::string &name : target.columns)
      columns.push_back(takeChosen(name, "--columns"));
    std::optional<size_t> width = widthOf(target);
    if (!columns.empty() && width && columns.size() != *width)
      throw Error(llvm::formatv(
          "--columns names {0} column(s) for input {1}, which takes {2}",
          columns.size(), cited(target.name), *width));
    if (columns.empty() && width == 1)
      if (std::optional<size_t> column = findColumn(target.name);
          column && namesakes.insert(*column).second) {
        isTaken[*column] = true;
        columns.push_back(*column);
      }
    return !columns.empty() || target.isOptional;
  }

  [[noreturn]] void refuseAsMissing(ArrayRef<size_t> unmatched) const {
    std::vector<std::string> names;
    for (size_t number : unmatched)
      names.push_back(cited(targets[number].name));
    throw Error(llvm::formatv(
        "line {0}: the header has no column for input {1}, only {2}; rename "
        "the columns, match them with --columns INPUT=COLUMN,..., or give "
        "--header=none for a file of just rows in the inputs' order",
        header->line, abridge(names), listAll()));
  }

  bool looksEmpty(size_t column) const {
    return llvm::all_of(sample, [&](const Record &row) {
      return column >= row.fields.size() ||
             trimmed(row.fields[column].text).empty();
    });
  }

  /// Under a header, columns without a name are an index if they come first.
  std::vector<size_t> freeNamedColumns() {
    std::vector<size_t> free;
    bool isIndex = true;
    for (size_t column = 0; column < layout.fieldCount; ++column) {
      isIndex &= !header->isNamed(column);
      if (!isTaken[column] && !isIndex)
        (header->isNamed(column) ? free : layout.margins).push_back(column);
    }
    return free;
  }

  /// Without a header an empty column may be all gaps, so one is passed over
  /// only where that leaves a single way to give `width` columns.
  std::vector<size_t> freeColumns(std::optional<size_t> width) {
    std::vector<size_t> free;
    for (size_t column = 0; column < layout.fieldCount; ++column)
      if (!isTaken[column])
        free.push_back(column);
    auto isFilled = [&](size_t column) { return !looksEmpty(column); };
    auto first = llvm::find_if(free, isFilled),
         last =
             std::find_if(free.rbegin(), std::reverse_iterator(first), isFilled)
                 .base();
    if (width && size_t(last - first) < *width) {
      if (first != free.begin() || free.size() < *width)
        return free;
      last = first + ptrdiff_t(*width);
    }
    layout.margins.insert(layout.margins.end(), free.begin(), first);
    layout.margins.insert(layout.margins.end(), last, free.end());
    return {first, last};
  }

  void matchByPosition(ArrayRef<size_t> unmatched) {
    std::optional<size_t> total = 0;
    for (size_t number : unmatched)
      if (std::optional<size_t> width = widthOf(targets[number]);
          width || unmatched.size() > 1)
        total = llvm::SaturatingAdd(*total, width.value_or(1));
      else
        total.reset();
    std::vector<size_t> free = header ? freeNamedColumns() : freeColumns(total);
    if (free.size() != total.value_or(std::max<size_t>(free.size(), 1)))
      refuseCount(free, total.value_or(1), unmatched);
    ArrayRef<size_t> rest = free;
    for (size_t number : unmatched) {
      size_t width = total ? widthOf(targets[number]).value_or(1) : rest.size();
      layout.columns[number] = rest.take_front(width);
      rest = rest.drop_front(width);
    }
    if (header && free.size() > 1)
      options.note(llvm::formatv(
          "input {0} has no names for its columns, so it takes them in the "
          "file's order: {1}; --columns gives another",
          cited(targets[unmatched[0]].name), list(free)));
    layout.isPadded |= header && llvm::any_of(free, [&](size_t column) {
                         StringRef name = header->names[column];
                         return trimmed(name) != name;
                       });
  }

  [[noreturn]] void refuseCount(ArrayRef<size_t> free, size_t width,
                                ArrayRef<size_t> unmatched) const {
    StringRef remedy =
        free.size() > width
            ? "choose them with --columns, or leave others out with "
              "--drop-columns"
        : layout.fieldCount == 1
            ? "separate them with commas, semicolons or tabs"
            : "add those that are missing, each with a name if there is a "
              "header";
    throw Error(llvm::formatv(
        "line {0} has {1} column(s){2}, but {3} {4}; {5}",
        header           ? header->line
        : sample.empty() ? 1
                         : sample[0].line,
        free.size(), header && !free.empty() ? " (" + list(free) + ")" : "",
        unmatched.size() > 1
            ? "the inputs take"
            : "input " + cited(targets[unmatched[0]].name) + " takes",
        width, remedy));
  }

  Layout &layout;
  const std::optional<Header> &header;
  ArrayRef<Target> targets;
  const Options &options;
  /// The first rows.
  std::vector<Record> sample;
  std::vector<bool> isTaken;
  /// The columns that an input has by its own name. None serves two.
  llvm::DenseSet<size_t> namesakes;
};
} // namespace

Layout findLayout(const Sheet &sheet, ArrayRef<Target> targets,
                  const Options &options) {
  Layout layout{findStart(sheet, targets, options)};
  ColumnMatcher(layout, targets, options).match();
  return layout;
}

} // namespace oc::csv

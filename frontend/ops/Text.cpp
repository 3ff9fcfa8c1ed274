// Operators that look inside strings.

#include "frontend/builder/BuiltinCall.h"
#include "frontend/graph/Registry.h"
#include "frontend/ops/Selections.h"
#include "frontend/ops/ml/Features.h"
#include "frontend/text/Regex.h"
#include "frontend/text/Unicode.h"

#include "llvm/Support/JSON.h"

namespace oc::frontend {

static Tensor tableOf(GraphBuilder &b, const Words &words) {
  return constantVector(
      b,
      ArrayRef(reinterpret_cast<const int32_t *>(words.data()), words.size()));
}

static StringRef optionalText(Node &node, StringRef attribute) {
  return node.has(attribute) ? node.text(attribute) : "";
}

static void convertRegexFullMatch(Node &node, GraphBuilder &b) {
  Tensor x = node.stringInput(0);
  node.setOutput(BuiltinCall(b, "full_match")
                     .emit({x, tableOf(b, compileRegex(node.text("pattern")))},
                           nn::tensorType(x.shape(), b.boolType()))[0]);
}

static Tensor changeCase(GraphBuilder &b, Tensor x, const CaseChange &change) {
  return BuiltinCall(b, "change_case")
      .emit({x, tableOf(b, change.shifts())}, x.type())[0];
}

/// True where the string is none of `words`.
static Tensor isNoneOf(GraphBuilder &b, Tensor x, ArrayRef<std::string> words) {
  // The last entry stands for all later numbers.
  Words isOther;
  for (StringRef word : words) {
    size_t number = b.constantStrings.number(word);
    isOther.resize(std::max(isOther.size(), number + 2), true);
    isOther[number] = false;
  }
  return b.gather(b.cast(tableOf(b, isOther), b.boolType()),
                  b.min(b.numbersOf(x), double(isOther.size() - 1)), 0);
}

static void convertStringNormalizer(Node &node, GraphBuilder &b) {
  Tensor input = node.stringInput(0);
  Shape shape = input.shape();
  b.require(input.rank() == 2 ? nn::isEqual(shape[0], 1) : input.rank() == 1,
            "the input has shape {}, but must have [C] or [1, C]", {shape});
  StringRef action =
                node.choice("case_change_action", {"NONE", "LOWER", "UPPER"}),
            locale = optionalText(node, "locale");
  bool foldsCase = !node.flag("is_case_sensitive");
  auto stopWords = llvm::to_vector_of<std::string>(node.texts("stopwords"));
  Tensor x = b.flatten(input), y = x;
  if (action != "NONE")
    y = changeCase(b, x, CaseChange(action == "UPPER", locale));
  if (!stopWords.empty()) {
    if (foldsCase) {
      CaseChange lower(/*toUpper=*/false, locale);
      for (std::string &word : stopWords) {
        if (!llvm::json::isUTF8(word))
          refuse("a stop word is not valid UTF-8");
        word = lower(word);
      }
      x = action == "LOWER" ? y : changeCase(b, x, lower);
    }
    y = b.gather(y, truePositions(b, isNoneOf(b, x, stopWords)), 0);
    // If all are dropped, an empty string is left.
    shape.back() = nn::max(y.size(0), nn::min(x.size(0), 1));
    y = b.slice(b.concat({y, b.strings(StringRef(), Dim(1))}, 0), 0, 0,
                shape.back());
  }
  node.setOutput(b.reshape(y, shape));
}

/// The type of the tokens of each string in `x`.
static Type tokensType(GraphBuilder &b, Tensor x, BuiltinCall &call) {
  Shape shape = x.shape();
  shape.push_back(call.decidedSize());
  return nn::tensorType(shape, b.stringType());
}

static void convertStringSplit(Node &node, GraphBuilder &b) {
  Tensor x = node.stringInput(0);
  StringRef delimiter = optionalText(node, "delimiter");
  BuiltinCall call(b, delimiter.empty() ? "split_words" : "split");
  Tensors results = call.emit(
      {x, delimiter.empty() ? tableOf(b, whiteSpaceMap())
                            : b.strings(delimiter, {})},
      {tokensType(b, x, call), nn::tensorType(x.shape(), b.int64Type())},
      node.integer("maxsplit", -1));
  node.setOutput(results[0]);
  node.setOutput(results[1], 1);
}

static void convertTokenizer(Node &node, GraphBuilder &b) {
  Tensor x = node.stringInput(0);
  b.require(x.rank() == 1 || x.rank() == 2,
            "the input has shape {}, but must have 1 or 2 axes", {x.shape()});
  int64_t fewest = node.integer("mincharnum");
  if (fewest < 1)
    refuse("mincharnum is {0}, but must be positive", fewest);
  SmallVector<StringRef> extras{node.text("pad_value")};
  if (node.integer("mark") != 0)
    extras.append({"\x02", "\x03"});

  // Of the two, ONNX Runtime takes the separators.
  SmallVector<StringRef> patterns = node.texts("separators");
  StringRef expression = optionalText(node, "tokenexp");
  bool separates = !patterns.empty();
  if (!separates && expression.empty())
    refuse("it needs separators or a tokenexp that is not empty");
  if (separates ? patterns.size() == 1 && patterns[0].empty()
                : expression == ".") {
    if (fewest > 1)
      refuse("mincharnum is {0}, but each token is one character", fewest);
    separates = false;
    expression = "(?s).";
  }
  if (!separates)
    patterns = {expression};

  Tensors operands{x, b.strings(extras, Dim(std::ssize(extras)))};
  for (StringRef pattern : patterns)
    operands.push_back(tableOf(b, compileRegex(pattern)));
  BuiltinCall call(b, separates ? "separate_tokens" : "match_tokens");
  node.setOutput(call.emit(operands, tokensType(b, x, call), fewest)[0]);
}

void registerText(Registry &registry) {
  registry.add("RegexFullMatch", 20, convertRegexFullMatch,
               "[RE2's syntax](text.md#regular-expressions) without `\\C`.");
  registry.add("StringNormalizer", 10, convertStringNormalizer,
               "Needs no installed [locale](text.md#case-and-locales).");
  registry.add("StringSplit", 20, convertStringSplit,
               "Without a delimiter, it splits at all white space.");
  registry.add("com.microsoft.Tokenizer", 1, convertTokenizer,
               "[RE2's syntax](text.md#regular-expressions) without `\\C`. An "
               "empty input also gets an axis of tokens.");
}

} // namespace oc::frontend

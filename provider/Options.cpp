#include "provider/Options.h"

#include <algorithm>
#include <charconv>
#include <format>

namespace oc::provider {

/// The host files a provider's options under its name in lower case.
constexpr std::string_view optionPrefix = "ep.onnxcompileexecutionprovider.";

static void setOption(Options &options, std::string_view name,
                      std::string_view value) {
  auto reject = [&](std::string_view wanted) {
    return Ort::Exception(std::format("{}: '{}' is '{}', but must be {}",
                                      providerName, name, value, wanted),
                          ORT_INVALID_ARGUMENT);
  };
  auto number = [&] {
    uint16_t result = 0;
    const char *end = value.data() + value.size();
    auto parsed = std::from_chars(value.data(), end, result);
    if (parsed.ec != std::errc() || parsed.ptr != end)
      throw reject("a number below 65536");
    return result;
  };
  auto isSecond = [&](std::string_view first, std::string_view second) {
    if (value != first && value != second)
      throw reject(std::format("{} or {}", first, second));
    return value == second;
  };
  if (name == "threads") {
    options.threads = number();
  } else if (name == "min_nodes") {
    options.minNodes = number();
  } else if (name == "size_names") {
    options.namesSizes = isSecond("0", "1");
  } else if (name == "precision") {
    if (isSecond("f32", "bf16"))
      options.compileFlags.emplace_back("--precision=bf16");
  } else if (name == "winograd") {
    if (!isSecond("0", "1"))
      options.compileFlags.emplace_back("--no-winograd");
  } else {
    throw Ort::Exception(
        std::format("{} has no option '{}'; it has min_nodes, precision, "
                    "size_names, threads and winograd",
                    providerName, name),
        ORT_INVALID_ARGUMENT);
  }
}

Options readOptions(const OrtSessionOptions &session) {
  OrtKeyValuePairs *entries = nullptr;
  Ort::ThrowOnError(
      Ort::GetApi().GetSessionOptionsConfigEntries(&session, &entries));
  Options options;
  for (const auto &[key, value] :
       Ort::KeyValuePairs(entries).GetKeyValuePairs())
    if (key.starts_with(optionPrefix))
      setOption(options, key.substr(optionPrefix.size()), value);
  // The flags are part of the cache's keys, and the entries have no order.
  std::ranges::sort(options.compileFlags);
  return options;
}

} // namespace oc::provider

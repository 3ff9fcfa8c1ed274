// The command line of `onnx-run`, beside what it shares with `onnx-compile`.

#pragma once

#include "tools/CompileFlags.h"
#include "tools/onnx-run/csv/Table.h"

namespace oc {

namespace cl = llvm::cl;

enum class Format : uint8_t { Protobuf, Npy, Csv };
enum class DecimalMark : char { Point = '.', Comma = ',' };

struct Flags {
  cl::cat category{toolCategory()};
  cl::opt<std::string> model{cl::Positional, cl::Required, category,
                             cl::desc("<model.onnx, .onnxtxt, .mlir or .so>")};
  cl::list<std::string> files{
      "input", cl::value_desc("[name=]file"), category,
      cl::desc("A .csv, .npy or .pb file for that input or for the next one, "
               "or one .csv file for all")};
  cl::opt<std::string> inputs{
      "inputs", cl::value_desc("folder"), category,
      cl::desc("Read input_0.pb, ..., or .npy files of those names")};
  cl::opt<std::string> testData{
      "test-data", cl::value_desc("folder"), category,
      cl::desc("As --inputs, and compare with output_0.pb, ...")};
  cl::opt<std::string> saveOutputs{
      "save-outputs", cl::value_desc("folder or file.csv"), category,
      cl::desc("Write output_0.pb, ..., or one table")};
  cl::opt<Format> saveFormat{
      "save-format", category, cl::desc("The format of saved outputs"),
      cl::values(
          clEnumValN(Format::Protobuf, "pb", "ONNX tensors (the default)"),
          clEnumValN(Format::Npy, "npy", "numpy arrays"),
          clEnumValN(Format::Csv, "csv", "tables"))};
  cl::opt<DecimalMark> saveDecimal{
      "save-decimal", cl::init(DecimalMark::Point), category,
      cl::desc("The decimal mark of saved tables"),
      cl::values(
          clEnumValN(DecimalMark::Point, "point",
                     "between commas (the default)"),
          clEnumValN(DecimalMark::Comma, "comma", "between semicolons"))};
  cl::list<std::string> columns{
      "columns", cl::value_desc("[input=]a,b"), category,
      cl::desc("The CSV columns that an input takes, by name or number")};
  cl::list<std::string> droppedColumns{
      "drop-columns", cl::value_desc("a,b"), category,
      cl::desc("CSV columns that a matrix does not take")};
  cl::opt<std::string> header{
      "header", cl::value_desc("line|none"), category,
      cl::desc("Where a CSV file's header is, if the file does not show it")};
  cl::opt<DecimalMark> decimal{
      "decimal", category,
      cl::desc("A CSV file's decimal mark, if the file does not show it"),
      cl::values(clEnumValN(DecimalMark::Point, "point", "1,234.5"),
                 clEnumValN(DecimalMark::Comma, "comma", "1.234,5"))};
  cl::opt<csv::EmptyRows> emptyRows{
      "empty-rows", category, cl::desc("What CSV rows without a value are"),
      cl::values(clEnumValN(csv::EmptyRows::Keep, "keep", "rows of gaps"),
                 clEnumValN(csv::EmptyRows::Skip, "skip", "no rows"))};
  cl::opt<std::string> emptyText{
      "empty-text", cl::value_desc("text"), category,
      cl::desc("What an empty CSV cell gives an input of text")};
  cl::opt<double> relative{"rtol", cl::init(1e-3), category,
                           cl::desc("The relative tolerance (default 1e-3)")};
  cl::opt<double> absolute{"atol", cl::init(1e-5), category,
                           cl::desc("The absolute tolerance (default 1e-5)")};
  cl::opt<uint64_t> seed{
      "seed", category,
      cl::desc(
          "The seed for random operators, and for inputs that are not given")};
  cl::opt<unsigned> threads{
      "threads", category,
      cl::desc("The most threads to use (default: all CPUs)")};
  cl::opt<bool> bench{"bench", category, cl::desc("Time repeated calls")};
  cl::opt<double> benchTime{
      "bench-time", cl::value_desc("seconds"), cl::init(2), category,
      cl::desc("How long --bench or --profile takes (default 2)")};
  cl::opt<bool> profile{
      "profile", category,
      cl::desc("Time each kernel, beside the machine's limits")};
  cl::opt<std::string> trace{
      "trace", cl::value_desc("file.json"), category,
      cl::desc("Write a call's kernels as a trace for Perfetto")};
};

} // namespace oc

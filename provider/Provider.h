// The execution provider of one session.
//
// The host asks which nodes of a graph the provider takes, fuses each set that
// it is given into one node, and then asks for those nodes' kernels. By then a
// failure would end the session, so a partition is compiled before it is
// claimed.

#pragma once

#include "provider/Compiler.h"
#include "provider/Options.h"
#include "provider/graph/Partitions.h"

#include <map>
#include <source_location>

namespace oc::provider {

class Provider : public OrtEp {
public:
  /// `prefix` is the tree that holds the compiler.
  Provider(fs::path prefix, Options options, const OrtLogger &logger);

private:
  /// A graph that is being divided.
  struct Division {
    const Dataflow &graph;
    Compiler &compiler;
    OrtEpGraphSupportInfo &claims;
  };

  bool shouldDivide(const Dataflow &graph) const;
  bool shouldCompile(const Dataflow &graph, const Partition &partition) const;
  void claimNodes(Ort::ConstGraph graph, OrtEpGraphSupportInfo &claims);
  /// Claims what it can of `nodes`, which have been refused `attempts` times.
  void claimAmong(const Division &division, const NodeList &nodes,
                  int attempts);
  void claim(const Division &division, const Partition &partition,
             const onnx_compile::Model &model);
  OrtNodeComputeInfo *makeKernel(Ort::ConstNode fused);
  void log(OrtLoggingLevel level, const std::string &message,
           std::source_location place = std::source_location::current()) const;

  fs::path prefix;
  Options options;
  const OrtLogger &logger;
  /// The last graph's partitions, by the names of their outputs.
  std::map<std::string, onnx_compile::Model> compiled;
  bool hasFused = false;
};

} // namespace oc::provider

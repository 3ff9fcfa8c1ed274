#include "frontend/graph/GraphImporter.h"

#include "frontend/Limits.h"
#include "frontend/builder/ControlFlow.h"
#include "frontend/file/ModelFile.h"
#include "frontend/graph/Findings.h"
#include "frontend/graph/GraphOrder.h"
#include "frontend/graph/Registry.h"
#include "frontend/graph/SuppliedOperator.h"

#include "llvm/ADT/ScopeExit.h"

namespace oc::frontend {

GraphImporter::GraphImporter(Import &import, const onnx::GraphProto &graph,
                             Opsets opsets, GraphImporter *outer, bool isHidden)
    : import(import), graph(graph), opsets(std::move(opsets)), outer(outer),
      isHidden(isHidden),
      nodes(sortNodes(graph, /*isNested=*/outer != nullptr)) {
  if (import.depth >= maxScopeDepth)
    throw TooComplex("graphs and functions are nested more than " +
                     std::to_string(maxScopeDepth) + " deep");
  ++import.depth;
  for (const onnx::TensorProto &tensor : graph.initializer())
    initializers[tensor.name()] = &tensor;
  for (const onnx::SparseTensorProto &tensor : graph.sparse_initializer())
    initializers[tensor.values().name()] = &tensor;
}

/// Initializers are imported when first used, so an unused one costs nothing.
OnnxValue GraphImporter::lookUp(StringRef name) {
  if (name.empty())
    return {};
  if (auto known = values.find(name); known != values.end())
    return known->second;
  if (auto found = initializers.find(name); found != initializers.end()) {
    GraphBuilder &b = import.builder;
    auto read = [&](const auto *tensor) {
      return import.file.readTensor(*tensor, *b.getContext());
    };
    return values[name] =
               b.globalConstant(import.body, std::visit(read, found->second));
  }
  if (!outer)
    refuse("nothing defines '{0}'", name);
  return outer->lookUp(name);
}

OnnxValues GraphImporter::call(const onnx::GraphProto &body,
                               ArrayRef<OnnxValue> arguments,
                               Continuation finish) {
  GraphImporter inner(import, body, opsets, this, isHidden);
  size_t next = 0;
  for (const onnx::ValueInfoProto &input : body.input()) {
    if (inner.initializers.contains(input.name()) &&
        std::ssize(arguments) != body.input_size())
      continue;
    if (next < arguments.size())
      inner.define(input.name(), arguments[next]);
    ++next;
  }
  if (next != arguments.size())
    refuse("graph '{0}' has {1} inputs, but is given {2}", body.name(), next,
           arguments.size());
  return inner.run(finish);
}

OnnxValues GraphImporter::callFunction(const onnx::FunctionProto &function,
                                       const onnx::NodeProto &node,
                                       ArrayRef<OnnxValue> inputs, bool hides,
                                       Continuation finish) {
  if (node.input_size() > function.input_size() ||
      node.output_size() > function.output_size())
    refuse("the function has only {0} inputs and {1} outputs",
           function.input_size(), function.output_size());
  onnx::GraphProto body = instantiate(function, node);
  GraphImporter inner(import, body, readOpsets(function.opset_import(), opsets),
                      nullptr, hides);
  for (auto [number, name] : llvm::enumerate(function.input()))
    inner.define(name, number < inputs.size() ? inputs[number] : OnnxValue());
  return inner.run(finish);
}

OnnxValues GraphImporter::expand(const onnx::NodeProto &node,
                                 ArrayRef<OnnxValue> inputs) {
  onnx::FunctionProto function =
      defineOperator(node, opsets.lookup(domainName(node.domain())), inputs);

  return callFunction(function, node, inputs, /*hides=*/true, stop);
}

OnnxValues GraphImporter::dispatch(const onnx::NodeProto &proto,
                                   Continuation finish) {
  GraphBuilder &b = import.builder;
  OnnxValues inputs;
  for (const std::string &name : proto.input())
    inputs.push_back(lookUp(name));
  StringRef domain = domainName(proto.domain());
  int64_t opset = opsets.lookup(domain);
  if (const OperatorDeclaration *declared = import.supplied.find(proto))
    return callSupplied(import, *declared, graph, proto, opset, inputs);
  Converter converter = Registry::get().find(domain, proto.op_type(), opset);
  if (const onnx::FunctionProto *function =
          findFunction(import.file.getModel(), proto);
      function && !converter)
    return callFunction(*function, proto, inputs, isHidden, finish);
  if (!converter && import.findings && !isHidden)
    throw Blocked(); // The list of unsupported operators has it.
  if (!converter)
    refuse("the operator is not supported");

  Node node(proto, opset, inputs, *this, finish);
  converter(node, b);
  return node.finish();
}

OnnxValues GraphImporter::convert(const onnx::NodeProto &node,
                                  Continuation finish) {
  if (--import.budget < 0)
    throw TooComplex(
        "the model's functions and branches expand to too many nodes");
  GraphBuilder &b = import.builder;
  auto restore = llvm::make_scope_exit(
      [&b, loc = b.getLocation()] { b.setLocation(loc); });
  std::string name = nodeName(node);
  if (!isHidden)
    b.setLocation(
        NameLoc::get(b.ops().getStringAttr(name),
                     NameLoc::get(b.ops().getStringAttr(node.op_type()))));
  auto blame = [&](const Refusal &refusal) {
    return isHidden ? std::string(refusal.what())
                    : llvm::formatv("node '{0}' ({1}, opset {2}): {3}", name,
                                    node.op_type(),
                                    opsets.lookup(domainName(node.domain())),
                                    refusal.what())
                          .str();
  };
  try {
    return dispatch(node, finish);
  } catch (const RanksDiffer &refusal) {
    throw RanksDiffer(blame(refusal));
  } catch (const Refusal &refusal) {
    throw Refusal(blame(refusal));
  }
}

OnnxValues GraphImporter::convertOrNote(const onnx::NodeProto &node) {
  Findings *findings =
      &graph == &import.file.getModel().graph() ? import.findings : nullptr;
  if (!findings)
    return convert(node, stop);
  auto isUnknown = [&](StringRef name) {
    return !name.empty() && !values.lookup(name) &&
           !initializers.contains(name);
  };
  try {
    if (llvm::none_of(namesRead(node), isUnknown))
      return convert(node, stop);
    ++findings->unchecked;
  } catch (const RanksDiffer &) {
    throw;
  } catch (const Refusal &refusal) {
    // Inside a branch, a refusal only makes some calls fail.
    if (import.depth > 1)
      throw;
    findings->problems.emplace_back(refusal.what());
  } catch (const Blocked &) {
  }
  return llvm::map_to_vector<1>(node.output(), [&](StringRef name) {
    return findings->standIn(import.builder, name);
  });
}

OnnxValues GraphImporter::runFrom(size_t position, Continuation finish) {
  for (; position < nodes.size(); ++position) {
    const onnx::NodeProto &node = *nodes[position];
    auto defineOutputs = [&](const OnnxValues &outputs) {
      if (std::ssize(outputs) < node.output_size())
        refuse("node '{0}' has {1} outputs, but its graph gives {2}",
               nodeName(node), node.output_size(), outputs.size());
      for (auto [name, value] : llvm::zip(node.output(), outputs))
        define(name, value);
    };
    try {
      defineOutputs(convertOrNote(node));
    } catch (const RanksDiffer &) {
      return convert(node, [&](const OnnxValues &outputs) {
        defineOutputs(outputs);
        return runFrom(position + 1, finish);
      });
    }
  }
  OnnxValues outputs;
  for (const onnx::ValueInfoProto &output : graph.output())
    outputs.push_back(lookUp(output.name()));
  return finish(outputs);
}

} // namespace oc::frontend

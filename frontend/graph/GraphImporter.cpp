#include "frontend/graph/GraphImporter.h"

#include "frontend/Limits.h"
#include "frontend/file/ModelFile.h"
#include "frontend/graph/Findings.h"
#include "frontend/graph/GraphOrder.h"
#include "frontend/graph/Namesakes.h"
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

OnnxValue GraphImporter::lookUp(StringRef name) {
  GraphBuilder &b = import.builder;
  return import.namesakes.unify(b, find(name).narrowed(b));
}

/// Initializers are imported when first used, so an unused one costs nothing.
OnnxValue GraphImporter::find(StringRef name) {
  if (name.empty())
    return {};
  if (paths && paths->defines(name))
    return paths->lookUp(name);
  if (auto known = values.find(name); known != values.end())
    return known->second;
  if (auto found = initializers.find(name); found != initializers.end()) {
    GraphBuilder &b = import.builder;
    auto read = [&](const auto *tensor) {
      return import.file.readTensor(*tensor, *b.getContext(),
                                    b.constantStrings);
    };
    return values[name] =
               b.globalConstant(import.body, std::visit(read, found->second));
  }
  if (!outer)
    refuse("nothing defines '{0}'", name);
  return outer->find(name);
}

OnnxValues GraphImporter::call(const onnx::GraphProto &body,
                               ArrayRef<OnnxValue> arguments) {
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
  return inner.run();
}

OnnxValues GraphImporter::callFunction(const onnx::FunctionProto &function,
                                       const onnx::NodeProto &node,
                                       ArrayRef<OnnxValue> inputs, bool hides) {
  if (node.input_size() > function.input_size() ||
      node.output_size() > function.output_size())
    refuse("the function has only {0} inputs and {1} outputs",
           function.input_size(), function.output_size());
  onnx::GraphProto body = instantiate(function, node);
  GraphImporter inner(import, body, readOpsets(function.opset_import(), opsets),
                      nullptr, hides);
  for (auto [number, name] : llvm::enumerate(function.input()))
    inner.define(name, number < inputs.size() ? inputs[number] : OnnxValue());
  return inner.run();
}

OnnxValues GraphImporter::expand(const onnx::NodeProto &node,
                                 ArrayRef<OnnxValue> inputs) {
  onnx::FunctionProto function =
      defineOperator(node, opsets.lookup(domainName(node.domain())), inputs);

  return callFunction(function, node, inputs, /*hides=*/true);
}

/// Asks for a case for each length that a list may have, if it is an input.
static void forkOnLength(GraphBuilder &b, const Dim &length,
                         ArrayRef<OnnxValue> inputs) {
  if (length.isConstant() || llvm::none_of(inputs, [&](const OnnxValue &x) {
        return x.tensor && x.tensor.numElements() == length;
      }))
    return;
  // The longest lists, pads, have two entries for each axis.
  int64_t limit = maxUnknownRank;
  if (Tensor data = inputs.front().tensor)
    limit = std::max(limit, 2 * data.rank());
  fixSize(b, length, limit);
}

OnnxValues GraphImporter::dispatch(const onnx::NodeProto &proto) {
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
    return callFunction(*function, proto, inputs, isHidden);
  if (!converter && import.findings && !isHidden)
    throw Blocked(); // The list of unsupported operators has it.
  if (!converter)
    refuse("the operator is not supported");

  Node node(proto, opset, inputs, *this);
  try {
    converter(node, b);
  } catch (const UnknownLength &list) {
    forkOnLength(b, list.length, inputs);
    throw;
  }
  return node.finish();
}

OnnxValues GraphImporter::convert(const onnx::NodeProto &node) {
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
    size_t unified = import.namesakes.countUnified();
    OnnxValues outputs = dispatch(node);
    // What the node has taught a trial import makes its own sizes simpler.
    if (import.namesakes.countUnified() > unified)
      outputs = dispatch(node);
    if (std::ssize(outputs) < node.output_size())
      refuse("it has {0} outputs, but its graph gives {1}", node.output_size(),
             outputs.size());
    return outputs;
  } catch (const Refusal &refusal) {
    throw Refusal(blame(refusal));
  }
}

/// Converts a node on a path, where any further cases are joined at once.
OnnxValues GraphImporter::convertInCases(const onnx::NodeProto &node,
                                         int64_t combinations) {
  try {
    return convert(node);
  } catch (const NeedsCases &need) {
    combinations *= std::ssize(need.conditions);
    if (combinations > maxCombinations)
      throw TooComplex("too many inputs of node '" + nodeName(node) +
                       "' vary in rank or length");
    return Fork(import.builder, need.conditions).join([&](size_t) {
      return convertInCases(node, combinations);
    });
  }
}

void GraphImporter::joinPaths() {
  if (paths)
    paths->joinInto(values);
  paths.reset();
}

void GraphImporter::add(const onnx::NodeProto &node) {
  auto names = llvm::to_vector_of<StringRef>(node.output());
  if (paths && llvm::any_of(namesRead(node), [&](StringRef name) {
        return paths->defines(name);
      })) {
    try {
      return paths->add(names, [&] { return convert(node); });
    } catch (const NeedsCases &) {
      joinPaths();
    }
  }
  try {
    for (auto [name, value] : llvm::zip(names, convert(node)))
      define(name, value);
  } catch (const NeedsCases &need) {
    if (!paths || paths->conditions != need.conditions) {
      joinPaths();
      paths.emplace(import.builder, need.conditions);
    }
    paths->add(names, [&] {
      return convertInCases(node, std::ssize(need.conditions));
    });
  }
}

void GraphImporter::addOrNote(const onnx::NodeProto &node) {
  Findings *findings =
      &graph == &import.file.getModel().graph() ? import.findings : nullptr;
  if (!findings)
    return add(node);
  auto isUnknown = [&](StringRef name) {
    return !name.empty() && !values.lookup(name) &&
           !initializers.contains(name) && !(paths && paths->defines(name));
  };
  try {
    if (llvm::none_of(namesRead(node), isUnknown))
      return add(node);
    ++findings->unchecked;
  } catch (const Refusal &refusal) {
    findings->problems.emplace_back(refusal.what());
  } catch (const Blocked &) {
  }
  for (StringRef name : node.output())
    define(name, findings->standIn(import.builder, name));
}

/// Takes from the paths what no node after `position` reads.
void GraphImporter::retire(size_t position) {
  if (lastReads.empty()) {
    for (auto [number, node] : llvm::enumerate(nodes))
      for (StringRef name : namesRead(*node))
        lastReads[name] = number;
    for (const onnx::ValueInfoProto &output : graph.output())
      lastReads[output.name()] = nodes.size();
  }
  SmallVector<StringRef> names = namesRead(*nodes[position]);
  llvm::append_range(names, nodes[position]->output());
  for (StringRef name : names)
    if (paths && lastReads.lookup(name) <= position)
      paths->forget(name);
}

OnnxValues GraphImporter::run() {
  for (auto [position, node] : llvm::enumerate(nodes)) {
    addOrNote(*node);
    if (paths)
      retire(position);
    if (paths && paths->haveConverged())
      joinPaths();
  }
  joinPaths();
  OnnxValues outputs;
  for (const onnx::ValueInfoProto &output : graph.output())
    outputs.push_back(lookUp(output.name()));
  return outputs;
}

} // namespace oc::frontend

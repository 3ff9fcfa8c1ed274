#include "python/Library.h"

#include "python/Errors.h"
#include "python/Operators.h"
#include "python/Strings.h"

#include <pthread.h>
#include <random>

namespace oc::python {

static std::optional<uint64_t> chosenSeed;
/// Counts the events after which libraries must take a new seed.
static uint64_t seedings = 1;

void setSeed(std::optional<uint64_t> seed) {
  chosenSeed = seed;
  ++seedings;
}

void reseedAfterForks() {
  pthread_atfork(nullptr, nullptr, [] { seedings += !chosenSeed; });
}

/// What all callers of all a session's libraries have in common.
struct Library::Shared {
  Shared(const onnx_compile::Model &model, uint32_t threads)
      : poolsCode(model),
        pool(oc_create_pool(model.get(), threads), oc_destroy_pool) {
    if (!pool)
      throw std::bad_alloc();
  }

  void followSeed() {
    if (std::exchange(seeding, seedings) == seedings)
      return;
    if (chosenSeed) {
      random = {.seed = *chosenSeed};
    } else {
      std::random_device entropy;
      random.seed = std::uniform_int_distribution<uint64_t>()(entropy);
    }
  }

  onnx_compile::Model poolsCode;
  std::unique_ptr<OcPool, void (*)(OcPool *)> pool;
  /// It was last set for that value of `seedings`.
  OcRandom random{};
  uint64_t seeding = 0;
};

namespace {
/// Owns an output array's memory.
struct Loan {
  static void end(PyObject *capsule) {
    std::unique_ptr<Loan> loan(
        static_cast<Loan *>(PyCapsule_GetPointer(capsule, nullptr)));
    if (auto spares = loan->spares.lock())
      (*spares)[loan->number] = std::move(loan->block);
  }

  Block block;
  std::weak_ptr<std::vector<Block>> spares;
  size_t number;
};
} // namespace

Library::Library(const char *path, uint32_t threads, std::string wantedCpu,
                 Object compute, const Library *sibling)
    : model(onnx_compile::Model::load(path)), cpu(std::move(wantedCpu)),
      compute(std::move(compute)),
      shared(sibling ? sibling->shared
                     : std::make_shared<Shared>(model, threads)),
      inputs(model.inputs().begin(), model.inputs().end()),
      outputs(model.outputs().begin(), model.outputs().end()),
      states(model.states().begin(), model.states().end()),
      outputNumbers(PyDict_New()),
      spares(std::make_shared<std::vector<Block>>(outputs.size())) {
  for (size_t i = outputs.size(); i-- > 0;)
    if (PyDict_SetItem(outputNumbers.get(), outputs[i].name(),
                       Object(PyLong_FromSize_t(i)).get()) < 0)
      throw Raised();
  try {
    cpu = idle.emplace_back(makeCaller(/*observes=*/false))->cpu();
  } catch (const onnx_compile::Error &error) {
    throw onnx_compile::Error(path + std::string(": error: ") + error.what());
  }
}

Library::Library(const Library &original, size_t capacity, bool observes)
    : model(original.model), cpu(original.cpu),
      compute(Object::borrow(original.compute.get())), shared(original.shared),
      inputs(model.inputs().begin(), model.inputs().end()),
      outputs(model.outputs().begin(), model.outputs().end()),
      states(model.states().begin(), model.states().end()),
      outputNumbers(Object::borrow(original.outputNumbers.get())),
      keepsState(true),
      spares(std::make_shared<std::vector<Block>>(outputs.size())) {
  idle.push_back(makeCaller(observes, capacity));
}

Object Library::describe() const {
  const OcModel &info = *model.get();
  auto describePorts = [](const std::vector<Port> &ports) {
    return Object::list(ports,
                        [](const Port &port) { return port.describe(); });
  };
  Object metadata = Object::list(
      std::span(info.metadata, info.metadata_count),
      [](const OcMetadata &entry) {
        return Object(PyTuple_Pack(2, Object::text(entry.key).get(),
                                   Object::text(entry.value).get()));
      });
  Object operators = Object::list(suppliedNodes(info), [](const OcNode &node) {
    return Object::text(node.operator_name);
  });
  return Object(Py_BuildValue(
      "OOOOsOO", describePorts(inputs).get(), describePorts(outputs).get(),
      metadata.get(),
      Object::list(std::span(info.cpus, info.cpu_count), Object::text).get(),
      cpu.c_str(), operators.get(), describePorts(states).get()));
}

std::unique_ptr<Caller> Library::makeCaller(bool observes,
                                            size_t capacity) const {
  return std::make_unique<Caller>(
      model,
      OcOptions{.pool = shared->pool.get(),
                .cpu = cpu.empty() ? nullptr : cpu.c_str(),
                .random = &shared->random,
                .state_capacity = capacity},
      compute.get(), observes);
}

std::unique_ptr<Caller> Library::takeCaller(bool observes) {
  if (keepsState)
    stateSession();
  else if (!states.empty())
    rejectArgument("the model keeps a state, so it runs through "
                   "session.create_state().run");
  while (!idle.empty()) {
    std::unique_ptr<Caller> caller = std::move(idle.back());
    idle.pop_back();
    if (keepsState || caller->observes() == observes)
      return caller;
  }
  return makeCaller(observes);
}

onnx_compile::Session &Library::stateSession() {
  if (!keepsState || idle.empty())
    throw onnx_compile::Error("another call is using this state");
  return idle.back()->getSession();
}

Object Library::getState(PyObject *name) {
  size_t number = Port::find(states, name, "state");
  // Making the array runs Python code, during which the view must last.
  Lease caller = lease(/*observes=*/false);
  return copyToArray(caller->getSession().getState(number));
}

void Library::setState(PyObject *name, PyObject *value) {
  size_t number = Port::find(states, name, "state");
  Object array = states[number].asArray(value);
  std::vector<int64_t> strides;
  stateSession().setState(number, states[number].asTensor(array, strides));
}

/// Returns the number of their elements.
int64_t Library::bindInputs(Caller &caller, PyObject *feeds) const {
  Object byName =
      PyDict_Check(feeds)
          ? Object::borrow(feeds)
          : Object(PyObject_CallFunctionObjArgs(
                reinterpret_cast<PyObject *>(&PyDict_Type), feeds, nullptr));
  int64_t elements = 0;
  for (size_t i = 0; i < inputs.size(); ++i) {
    PyObject *value = PyDict_GetItem(byName.get(), inputs[i].name());
    if (!value)
      rejectArgument(std::string("input '") + model.inputs()[i].name +
                     "' is missing");
    elements += caller.bindInput(i, inputs[i], value);
  }
  if (PyDict_Size(byName.get()) != std::ssize(inputs))
    forEachItem(byName.get(),
                [&](PyObject *name) { Port::find(inputs, name, "input"); });
  return elements;
}

void Library::offerBuffers(Caller &caller, PyObject *buffers) const {
  for (size_t i = 0; i < outputs.size(); ++i) {
    PyObject *offer = PyDict_GetItem(buffers, outputs[i].name());
    if (!offer)
      continue;
    Object array(PySequence_GetItem(offer, 0)),
        isRequired(PySequence_GetItem(offer, 1));
    caller.offerBuffer(i, outputs[i], array.get(), isRequired.get() == Py_True);
  }
}

Object Library::takeOutput(Caller &caller, size_t number,
                           std::span<const OcOutput> results) const {
  const OcTensor &tensor = results[number].tensor;
  if (outputs[number].form() == OC_MAP_VALUES)
    return makeMaps(tensor, results[number + 1].tensor);
  if (tensor.type == OC_STRING)
    return copyToArray(tensor);
  if (Object array = caller.findInBuffer(number, outputs[number]); array.get())
    return array;
  return outputs[number].view(
      tensor, Object(PyCapsule_New(
                  new Loan{std::move(caller.blocks[number]), spares, number},
                  nullptr, Loan::end)));
}

/// No names at all choose every output.
std::vector<size_t> Library::findOutputs(PyObject *names) const {
  std::vector<size_t> numbers;
  if (names)
    forEachItem(names, [&](PyObject *name) {
      PyObject *known = PyDict_GetItem(outputNumbers.get(), name);
      numbers.push_back(known ? PyLong_AsSize_t(known)
                              : Port::find(outputs, name, "output"));
    });
  return numbers;
}

void Library::GiveBack::operator()(Caller *caller) const {
  caller->clear();
  library->idle.emplace_back(caller);
}

Library::Lease Library::lease(bool observes) {
  return {takeCaller(observes).release(), {this}};
}

Object Library::run(const Request &request) {
  Lease caller = lease(request.kernels != nullptr);
  std::vector<size_t> chosen = findOutputs(request.names);
  int64_t elements = bindInputs(*caller, request.feeds);
  if (request.buffers)
    offerBuffers(*caller, request.buffers);
  shared->followSeed();
  caller->blocks.swap(*spares);
  // A call keeps the GIL only if the last one, on no fewer elements, was short.
  std::span<const OcOutput> results =
      caller->run(elements <= shortCallElements, request.cancellation);
  shortCallElements = caller->wasShort() ? elements : -1;

  if (request.kernels && PyList_SetSlice(request.kernels, 0, 0,
                                         caller->describeKernels().get()) < 0)
    throw Raised();
  if (chosen.empty()) {
    Object all(PyList_New(0));
    for (size_t i = 0; i < outputs.size(); ++i)
      if (outputs[i].form() != OC_MAP_KEYS)
        all.append(takeOutput(*caller, i, results));
    return all;
  }
  // Strings and maps that nobody has asked for are not worth making.
  std::vector<Object> taken(outputs.size());
  return Object::list(chosen, [&](size_t number) {
    if (!taken[number].get())
      taken[number] = takeOutput(*caller, number, results);
    return Object::borrow(taken[number].get());
  });
}

} // namespace oc::python

#include "python/Library.h"

#define NPY_NO_DEPRECATED_API NPY_1_7_API_VERSION
#include <numpy/arrayobject.h>

#include <algorithm>
#include <chrono>
#include <pthread.h>
#include <random>

namespace oc::python {

using onnx_compile::Error;

/// Giving up the GIL can cost more than a call that is this short.
constexpr auto shortCall = std::chrono::microseconds(20);
constexpr size_t outputAlignment = 64;

void importNumpy() {
  if (_import_array() < 0)
    throw Raised();
}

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

static PyArrayObject *asNumpy(const Object &array) {
  return reinterpret_cast<PyArrayObject *>(array.get());
}

/// An input or output of the model.
struct Library::Port {
  Port(const OcValueInfo &info) : info(&info), name(Object::text(info.name)) {
    if (info.type >= OC_BFLOAT16)
      Object registersTypes(PyImport_ImportModule("ml_dtypes"));
    dtype =
        Object(PyObject_CallMethod(Object(PyImport_ImportModule("numpy")).get(),
                                   "dtype", "s", typeName()));
  }

  const char *typeName() const { return oc_type_info(info->type).name; }
  PyArray_Descr *descriptor() const {
    return reinterpret_cast<PyArray_Descr *>(dtype.get());
  }
  /// A reference for one of numpy's functions to take.
  PyArray_Descr *newDescriptor() const {
    Py_INCREF(dtype.get());
    return descriptor();
  }

  Object describe() const {
    Object shape =
        Object::list(std::span(info->dims, info->rank), [](const OcDim &dim) {
          return dim.symbol ? Object::text(dim.symbol)
                            : Object(PyLong_FromLongLong(dim.size));
        });
    return Object(Py_BuildValue("OsOi", name.get(), typeName(), shape.get(),
                                int(info->form)));
  }

  [[noreturn]] void reject(const std::string &problem) const {
    throw Error(std::string("input '") + info->name + "' " + problem);
  }

  /// `value` as an array that the library can read in place.
  Object asArray(PyObject *value) const {
    if (!PyArray_Check(value))
      return Object(PyObject_CallMethod(
          Object(PyImport_ImportModule("onnx_compile._conversion")).get(),
          "to_array", "OOO", name.get(), value, dtype.get()));
    Object array = Object::borrow(value);
    PyArray_Descr *given = PyArray_DESCR(asNumpy(array));
    if (given == descriptor() && PyArray_ISALIGNED(asNumpy(array)))
      return array;
    if (!PyArray_CanCastTypeTo(given, descriptor(), NPY_EQUIV_CASTING))
      reject("has type " +
             Object::borrow(reinterpret_cast<PyObject *>(given)).str() +
             ", but the model takes " + typeName());
    return Object(PyArray_FromAny(value, newDescriptor(), 0, 0,
                                  NPY_ARRAY_ALIGNED, nullptr));
  }

  static size_t find(std::span<const Port> ports, PyObject *name,
                     const char *kind) {
    for (size_t i = 0; i < ports.size() && PyUnicode_Check(name); ++i)
      if (PyUnicode_Compare(ports[i].name.get(), name) == 0)
        return i;
    throw Error(std::string("the model has no ") + kind + " " +
                Object(PyObject_Repr(name)).str());
  }

  const OcValueInfo *info;
  Object name, dtype;
};

struct Library::Block {
  struct Free {
    void operator()(void *memory) const { std::free(memory); }
  };
  std::unique_ptr<void, Free> memory;
  size_t size = 0;
};

/// Owns an output array's memory.
struct Library::Loan {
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

/// What one call at a time needs. Calls from several threads get one each.
struct Library::Caller {
  explicit Caller(Library &library)
      : session(library.model,
                {.threads = library.threads,
                 .allocate_output = allocateOutput,
                 .user = this,
                 .cpu = library.cpu.empty() ? nullptr : library.cpu.c_str(),
                 .random = &library.random}),
        tensors(library.inputs.size()), strides(tensors.size()),
        arrays(tensors.size()), blocks(library.outputs.size()) {}

  static void *allocateOutput(void *user, size_t number, size_t bytes) {
    Block &block = static_cast<Caller *>(user)->blocks[number];
    size_t room = bytes + outputAlignment;
    if (!block.memory || block.size < room || block.size > 2 * room) {
      block.memory.reset(std::malloc(room));
      block.size = room;
    }
    void *start = block.memory.get();
    return start ? std::align(outputAlignment, bytes, start, room) : nullptr;
  }

  onnx_compile::Session session;
  std::vector<OcTensor> tensors;
  std::vector<std::vector<int64_t>> strides;
  /// Keeps the inputs alive while the GIL is released.
  std::vector<Object> arrays;
  /// The outputs' memory, until an array takes it over.
  std::vector<Block> blocks;
};

Library::Library(const char *path, uint32_t threads, std::string wantedCpu)
    : model(onnx_compile::Model::load(path)), threads(threads),
      cpu(std::move(wantedCpu)),
      inputs(model.inputs().begin(), model.inputs().end()),
      outputs(model.outputs().begin(), model.outputs().end()),
      spares(std::make_shared<std::vector<Block>>(outputs.size())) {
  try {
    cpu = idle.emplace_back(std::make_unique<Caller>(*this))->session.cpu();
  } catch (const Error &error) {
    throw Error(path + std::string(": error: ") + error.what());
  }
}

Library::~Library() = default;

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
  return Object(Py_BuildValue(
      "OOOOs", describePorts(inputs).get(), describePorts(outputs).get(),
      metadata.get(),
      Object::list(std::span(info.cpus, info.cpu_count), Object::text).get(),
      cpu.c_str()));
}

void Library::followSeed() {
  if (std::exchange(seeding, seedings) == seedings)
    return;
  if (chosenSeed) {
    random = {.seed = *chosenSeed};
  } else {
    std::random_device entropy;
    random.seed = std::uniform_int_distribution<uint64_t>()(entropy);
  }
}

/// Returns the number of its elements.
int64_t Library::bindInput(Caller &caller, size_t number,
                           PyObject *feeds) const {
  const Port &port = inputs[number];
  PyObject *value = PyDict_GetItem(feeds, port.name.get());
  if (!value)
    port.reject("is missing");
  PyArrayObject *array = asNumpy(caller.arrays[number] = port.asArray(value));
  OcTensor &tensor = caller.tensors[number];
  tensor = {port.info->type, static_cast<uint32_t>(PyArray_NDIM(array)),
            PyArray_DIMS(array), nullptr, PyArray_DATA(array)};
  if (!PyArray_IS_C_CONTIGUOUS(array)) {
    std::vector<int64_t> &strides = caller.strides[number];
    strides.clear();
    for (npy_intp bytes : std::span(PyArray_STRIDES(array), tensor.rank))
      strides.push_back(bytes /
                        static_cast<int64_t>(oc_type_info(tensor.type).size));
    tensor.strides = strides.data();
  }
  return PyArray_SIZE(array);
}

/// A call keeps the GIL only if the last one, on no fewer elements, was short.
std::span<const OcOutput> Library::call(Caller &caller, int64_t elements) {
  using Clock = std::chrono::steady_clock;
  caller.blocks.swap(*spares);
  std::unique_ptr<PyThreadState, decltype(&PyEval_RestoreThread)> unlocked(
      elements > shortCallElements ? PyEval_SaveThread() : nullptr,
      PyEval_RestoreThread);
  Clock::time_point start = Clock::now();
  std::span<const OcOutput> results = caller.session.run(caller.tensors);
  bool isShort = Clock::now() - start < shortCall;
  unlocked.reset();
  shortCallElements = isShort ? elements : -1;
  return results;
}

Object Library::takeOutput(Caller &caller, size_t number,
                           const OcTensor &tensor) const {
  Object owner(
      PyCapsule_New(new Loan{std::move(caller.blocks[number]), spares, number},
                    nullptr, Loan::end));
  Object array(PyArray_NewFromDescr(
      &PyArray_Type, outputs[number].newDescriptor(),
      static_cast<int>(tensor.rank), tensor.shape, nullptr,
      const_cast<void *>(tensor.data), NPY_ARRAY_CARRAY, nullptr));
  PyArray_SetBaseObject(asNumpy(array), owner.release());
  return array;
}

static void forEachItem(PyObject *iterable, auto visit) {
  Object items(PySequence_List(iterable));
  for (Py_ssize_t i = 0; i < PyList_Size(items.get()); ++i)
    visit(PyList_GetItem(items.get(), i));
}

Object Library::run(PyObject *names, PyObject *feeds) {
  auto giveBack = [this](Caller *caller) {
    for (Object &array : caller->arrays)
      array = {};
    idle.emplace_back(caller);
  };
  if (idle.empty())
    idle.push_back(std::make_unique<Caller>(*this));
  std::unique_ptr<Caller, decltype(giveBack)> caller(idle.back().release(),
                                                     giveBack);
  idle.pop_back();

  Object byName =
      PyDict_Check(feeds)
          ? Object::borrow(feeds)
          : Object(PyObject_CallFunctionObjArgs(
                reinterpret_cast<PyObject *>(&PyDict_Type), feeds, nullptr));
  int64_t elements = 0;
  for (size_t i = 0; i < inputs.size(); ++i)
    elements += bindInput(*caller, i, byName.get());
  if (PyDict_Size(byName.get()) != std::ssize(inputs))
    forEachItem(byName.get(),
                [&](PyObject *name) { Port::find(inputs, name, "input"); });

  followSeed();
  std::span<const OcOutput> results = call(*caller, elements);
  Object arrays(PyList_New(0));
  for (size_t i = 0; i < outputs.size(); ++i)
    arrays.append(takeOutput(*caller, i, results[i].tensor));
  if (names == Py_None)
    return arrays;
  Object chosen(PyList_New(0));
  forEachItem(names, [&](PyObject *name) {
    auto number = static_cast<Py_ssize_t>(Port::find(outputs, name, "output"));
    chosen.append(Object::borrow(PyList_GetItem(arrays.get(), number)));
  });
  return PyList_Size(chosen.get()) > 0 ? std::move(chosen) : std::move(arrays);
}

} // namespace oc::python

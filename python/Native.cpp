// Loads a compiled library and calls it on numpy arrays.

#include "onnx_compile/session.h"

#include <nanobind/nanobind.h>
#include <nanobind/stl/filesystem.h>

#define NPY_NO_DEPRECATED_API NPY_1_7_API_VERSION
#include <numpy/arrayobject.h>

#include <chrono>
#include <optional>

namespace nb = nanobind;
using onnx_compile::Error;
using onnx_compile::Model;
using Clock = std::chrono::steady_clock;

namespace {

/// Giving up the GIL can cost more than a call that is this short.
constexpr auto shortCall = std::chrono::microseconds(20);
constexpr size_t outputAlignment = 64;

nb::object checked(PyObject *result) {
  if (!result)
    throw nb::python_error();
  return nb::steal(result);
}

/// Names and messages come from the model, and need not be valid UTF-8.
nb::object decode(std::string_view text) {
  return checked(
      PyUnicode_DecodeUTF8(text.data(), std::ssize(text), "backslashreplace"));
}

/// An input or output of the model.
struct Port {
  explicit Port(const OcValueInfo &info)
      : info(&info), name(decode(info.name)) {
    if (info.type >= OC_BFLOAT16)
      nb::module_::import_("ml_dtypes");
    dtype = nb::module_::import_("numpy").attr("dtype")(
        oc_type_info(info.type).name);
  }

  PyArray_Descr *descriptor() const {
    return reinterpret_cast<PyArray_Descr *>(dtype.ptr());
  }

  nb::tuple describe() const {
    nb::list shape;
    for (const OcDim &dim : std::span(info->dims, info->rank))
      shape.append(dim.symbol ? decode(dim.symbol) : nb::int_(dim.size));
    return nb::make_tuple(name, oc_type_info(info->type).name, shape,
                          int(info->form));
  }

  const OcValueInfo *info;
  nb::object name, dtype;
};

struct Free {
  void operator()(void *memory) const { std::free(memory); }
};

struct Block {
  std::unique_ptr<void, Free> memory;
  size_t size = 0;
};

/// For each output, the memory of an array that has been dropped. Memory that
/// goes back to the system costs a fault for each page in the next call.
using Spares = std::vector<Block>;

/// Owns an output array's memory. The GIL is held when it is destroyed.
struct Loan {
  ~Loan() {
    if (std::shared_ptr<Spares> home = spares.lock())
      (*home)[number] = std::move(block);
  }

  Block block;
  std::weak_ptr<Spares> spares;
  size_t number;
};

/// What one call at a time needs. Calls from several threads get one each.
struct Caller {
  Caller(const Model &model, uint32_t threads)
      : session(model, {threads, allocateOutput, this}),
        tensors(model.inputs().size()), strides(tensors.size()),
        arrays(tensors.size()), blocks(model.outputs().size()) {}

  static void *allocateOutput(void *user, size_t number, size_t bytes) {
    Block &block = static_cast<Caller *>(user)->blocks[number];
    size_t room = bytes + outputAlignment;
    if (!block.memory || block.size < room || block.size > 2 * room)
      block = {std::unique_ptr<void, Free>(std::malloc(room)), room};
    void *start = block.memory.get();
    return start ? std::align(outputAlignment, bytes, start, room) : nullptr;
  }

  onnx_compile::Session session;
  std::vector<OcTensor> tensors;
  std::vector<std::vector<int64_t>> strides;
  /// Keeps the inputs alive while the GIL is released.
  std::vector<nb::object> arrays;
  /// The outputs' memory, until an array takes it over.
  std::vector<Block> blocks;
};

class Library {
public:
  Library(const std::filesystem::path &path, uint32_t threads)
      : model(Model::load(path)), threads(threads),
        inputs(model.inputs().begin(), model.inputs().end()),
        outputs(model.outputs().begin(), model.outputs().end()),
        spares(std::make_shared<Spares>(outputs.size())) {}

  Library(const Library &) = delete;

  nb::list describeInputs() const { return describe(inputs); }
  nb::list describeOutputs() const { return describe(outputs); }

  nb::list run(nb::handle names, nb::handle feeds, nb::handle) {
    // Only a thread that holds the GIL touches `idle`.
    auto giveBack = [this](Caller *caller) {
      std::ranges::fill(caller->arrays, nb::object());
      idle.emplace_back(caller);
    };
    if (idle.empty())
      idle.push_back(std::make_unique<Caller>(model, threads));
    std::unique_ptr<Caller, decltype(giveBack)> caller(idle.back().release(),
                                                       giveBack);
    idle.pop_back();

    nb::dict byName =
        PyDict_Check(feeds.ptr())
            ? nb::borrow<nb::dict>(feeds)
            : nb::borrow<nb::dict>(nb::handle(&PyDict_Type)(feeds));
    int64_t elements = 0;
    for (size_t i = 0; i < inputs.size(); ++i)
      elements += bindInput(*caller, i, byName);
    if (byName.size() != inputs.size())
      rejectUnknownInput(byName);

    caller->blocks.swap(*spares);
    std::span<const OcOutput> results = call(*caller, elements);
    nb::list arrays;
    for (size_t i = 0; i < outputs.size(); ++i)
      arrays.append(takeOutput(*caller, i, results[i].tensor));
    return names.is_none() || nb::len(names) == 0 ? arrays
                                                  : choose(arrays, names);
  }

private:
  static nb::list describe(std::span<const Port> ports) {
    nb::list list;
    for (const Port &port : ports)
      list.append(port.describe());
    return list;
  }

  static size_t find(std::span<const Port> ports, nb::handle name,
                     const char *kind) {
    for (size_t i = 0; i < ports.size(); ++i)
      if (ports[i].name.equal(name))
        return i;
    throw Error(std::string("the model has no ") + kind + " " +
                nb::repr(name).c_str());
  }

  void rejectUnknownInput(const nb::dict &feeds) const {
    for (auto [name, value] : feeds)
      find(inputs, name, "input");
  }

  /// `value` as an array that the library can read in place.
  static nb::object asArray(const Port &port, PyObject *value) {
    if (PyArray_Check(value)) {
      auto *array = reinterpret_cast<PyArrayObject *>(value);
      PyArray_Descr *given = PyArray_DESCR(array);
      if (given == port.descriptor() && PyArray_ISALIGNED(array))
        return nb::borrow(value);
      if (!PyArray_CanCastTypeTo(given, port.descriptor(), NPY_EQUIV_CASTING))
        throw Error(
            std::string("input '") + port.info->name + "' has type " +
            nb::str(nb::handle(reinterpret_cast<PyObject *>(given))).c_str() +
            ", but the model takes " + oc_type_info(port.info->type).name);
    }
    port.dtype.inc_ref(); // numpy takes this reference
    PyObject *array = PyArray_FromAny(value, port.descriptor(), 0, 0,
                                      NPY_ARRAY_ALIGNED, nullptr);
    if (!array)
      throw Error(std::string("input '") + port.info->name +
                  "' is not an array of " + oc_type_info(port.info->type).name +
                  ": " + nb::str(nb::python_error().value()).c_str());
    return nb::steal(array);
  }

  /// Returns the number of its elements.
  int64_t bindInput(Caller &caller, size_t number,
                    const nb::dict &feeds) const {
    const Port &port = inputs[number];
    PyObject *value = PyDict_GetItem(feeds.ptr(), port.name.ptr());
    if (!value)
      throw Error(std::string("input '") + port.info->name + "' is missing");
    caller.arrays[number] = asArray(port, value);
    auto *array =
        reinterpret_cast<PyArrayObject *>(caller.arrays[number].ptr());
    OcTensor &tensor = caller.tensors[number];
    tensor = {port.info->type, static_cast<uint32_t>(PyArray_NDIM(array)),
              PyArray_DIMS(array), nullptr, PyArray_DATA(array)};
    if (!PyArray_IS_C_CONTIGUOUS(array)) {
      std::vector<int64_t> &strides = caller.strides[number];
      strides.clear();
      for (npy_intp bytes : std::span(PyArray_STRIDES(array), tensor.rank))
        strides.push_back(bytes / PyArray_ITEMSIZE(array));
      tensor.strides = strides.data();
    }
    return PyArray_SIZE(array);
  }

  /// A call keeps the GIL only if the last one, on no fewer elements, was
  /// short.
  std::span<const OcOutput> call(Caller &caller, int64_t elements) {
    std::optional<nb::gil_scoped_release> unlocked;
    if (elements > shortCallElements)
      unlocked.emplace();
    Clock::time_point start = Clock::now();
    std::span<const OcOutput> results = caller.session.run(caller.tensors);
    bool isShort = Clock::now() - start < shortCall;
    unlocked.reset();
    shortCallElements = isShort ? elements : -1;
    return results;
  }

  nb::object takeOutput(Caller &caller, size_t number,
                        const OcTensor &tensor) const {
    nb::capsule owner(
        new Loan{std::move(caller.blocks[number]), spares, number},
        [](void *loan) noexcept { delete static_cast<Loan *>(loan); });
    outputs[number].dtype.inc_ref(); // numpy takes this reference
    nb::object array = checked(PyArray_NewFromDescr(
        &PyArray_Type, outputs[number].descriptor(),
        static_cast<int>(tensor.rank), tensor.shape, nullptr,
        const_cast<void *>(tensor.data), NPY_ARRAY_CARRAY, nullptr));
    PyArray_SetBaseObject(reinterpret_cast<PyArrayObject *>(array.ptr()),
                          owner.release().ptr());
    return array;
  }

  nb::list choose(const nb::list &arrays, nb::handle names) const {
    nb::list chosen;
    for (nb::handle name : names)
      chosen.append(arrays[find(outputs, name, "output")]);
    return chosen;
  }

  Model model;
  uint32_t threads;
  std::vector<Port> inputs, outputs;
  std::shared_ptr<Spares> spares;
  std::vector<std::unique_ptr<Caller>> idle;
  int64_t shortCallElements = -1;
};

} // namespace

NB_MODULE(_native, module) {
  if (_import_array() < 0)
    throw nb::python_error();

  nb::object error = checked(PyErr_NewExceptionWithDoc(
      "onnx_compile.Error",
      "A model that cannot be compiled or loaded, or a failed call.",
      PyExc_RuntimeError, nullptr));
  module.attr("Error") = error;
  nb::register_exception_translator(
      [](const std::exception_ptr &thrown, void *type) {
        try {
          std::rethrow_exception(thrown);
        } catch (const Error &error) {
          PyErr_SetObject(static_cast<PyObject *>(type),
                          decode(error.what()).ptr());
        }
      },
      error.ptr());

  nb::class_<Library>(module, "Library")
      .def(nb::init<const std::filesystem::path &, uint32_t>())
      .def("_inputs", &Library::describeInputs)
      .def("_outputs", &Library::describeOutputs)
      .def(
          "run", &Library::run, nb::arg("output_names").none(),
          nb::arg("input_feed"), nb::arg("run_options") = nb::none(),
          "Returns the named outputs, or all of them for None, as new arrays.");
}

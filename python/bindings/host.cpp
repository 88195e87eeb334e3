// What the core and the command line ask of Python: encoders, and tables in other formats.

#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <memory>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "cli/common/package.h"
#include "cli/program.h"
#include "module.h"
#include "suitei/crf/encoder.h"
#include "support.h"

namespace suitei::python {
namespace {

template <class T>
using HostArray = nb::ndarray<const T, nb::c_contig, nb::device::cpu>;

/// Calls Python from any thread. The package's own errors become the core's, which the command
/// line prints without a traceback.
template <class Call>
auto in_python(const Call& call) {
  const nb::gil_scoped_acquire acquire;
  try {
    return call();
  } catch (const nb::python_error& error) {
    const nb::module_ exceptions = nb::module_::import_("suitei.exceptions");
    const std::string message = to_bytes(nb::str(error.value()));
    if (error.matches(exceptions.attr("InvalidArgument"))) throw InvalidArgument(message);
    if (error.matches(exceptions.attr("InputError"))) throw InputError(message);
    if (error.matches(exceptions.attr("Error")) || error.matches(PyExc_ImportError) ||
        error.matches(PyExc_OSError)) {
      throw Error(message);
    }
    throw;
  }
}

nb::ndarray<nb::numpy, const std::uint8_t> view_of(std::string_view bytes) {
  return {reinterpret_cast<const std::uint8_t*>(bytes.data()), {bytes.size()}};
}

/// A suitei.encoder.session.Session.
class PythonSession final : public crf::EncoderSession {
 public:
  PythonSession(std::string_view graph, std::string_view tokenizer)
      : session_(nb::module_::import_("suitei.encoder.session")
                     .attr("Session")(view_of(graph).cast(nb::rv_policy::reference),
                                      view_of(tokenizer).cast(nb::rv_policy::reference))
                     .release()) {}
  PythonSession(const PythonSession&) = delete;
  PythonSession& operator=(const PythonSession&) = delete;
  ~PythonSession() override {
    if (Py_IsInitialized() == 0) return;
    const nb::gil_scoped_acquire acquire;
    session_.dec_ref();
  }

  [[nodiscard]] crf::Subwords split(std::string_view text) const override {
    return in_python([&] {
      const auto table = nb::cast<HostArray<std::int64_t>>(
          session_.attr("split")(nb::bytes(text.data(), text.size())));
      crf::Subwords subwords;
      for (std::size_t i = 0; i + 2 < table.size(); i += 3) {
        const std::int64_t* const row = table.data() + i;
        subwords.ids.push_back(row[0]);
        subwords.bytes.push_back(
            {static_cast<std::size_t>(row[1]), static_cast<std::size_t>(row[2])});
      }
      return subwords;
    });
  }

  [[nodiscard]] std::vector<float> run(std::span<const std::int64_t> ids) const override {
    return in_python([&] {
      const auto rows = nb::cast<HostArray<float>>(
          session_.attr("run")(to_array(std::vector(ids.begin(), ids.end()))));
      return std::vector(rows.data(), rows.data() + rows.size());
    });
  }

 private:
  /// Owned.
  nb::handle session_;
};

class PythonRuntime final : public crf::EncoderRuntime {
 public:
  [[nodiscard]] crf::ExportedEncoder fetch(const std::string& name, int layer) const override {
    return in_python([&] {
      const nb::object parts =
          nb::module_::import_("suitei.encoder.export").attr("fetch")(to_str(name), layer);
      return crf::ExportedEncoder{to_bytes(parts.attr("graph")), to_bytes(parts.attr("tokenizer")),
                                  nb::cast<std::size_t>(parts.attr("width")),
                                  nb::cast<std::size_t>(parts.attr("window")),
                                  nb::cast<int>(parts.attr("layer"))};
    });
  }

  [[nodiscard]] std::unique_ptr<crf::EncoderSession> open(
      std::string_view graph, std::string_view tokenizer) const override {
    return in_python([&] { return std::make_unique<PythonSession>(graph, tokenizer); });
  }
};

int run_command(const std::vector<nb::bytes>& arguments) {
  cli::set_table_converter([](const std::filesystem::path& path, char decimal) {
    return in_python([&] {
      return to_bytes(nb::module_::import_("suitei.regression.files")
                          .attr("as_csv")(path, std::string(1, decimal)));
    });
  });
  std::vector<char*> pointers;
  pointers.reserve(arguments.size());
  for (const nb::bytes& argument : arguments)
    pointers.push_back(const_cast<char*>(argument.c_str()));
  const nb::gil_scoped_release release;
  return cli::run_suitei(static_cast<int>(pointers.size()), pointers.data());
}

}  // namespace

void bind_host(nb::module_& module) {
  static const PythonRuntime runtime;
  crf::set_encoder_runtime(&runtime);
  module.def("run_command", run_command);
}

}  // namespace suitei::python

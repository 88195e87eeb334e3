#include "regression/model/family_cluster.h"

#include <algorithm>
#include <utility>

#include "linalg/kernels.h"
#include "linalg/workers.h"
#include "regression/model/family_file.h"
#include "regression/model/family_model.h"

namespace suitei::regression::detail {
namespace {

constexpr std::string_view pass_kind = "regression-pass";

io::Container open_message(std::string bytes) {
  io::Container message(io::Blob::hold(std::move(bytes), "a message of the cluster"));
  message.require_kind(pass_kind);
  return message;
}

std::vector<double> numbers_in(const io::Container& message, const std::string& name) {
  const auto numbers = message.array<double>(name);
  return {numbers.begin(), numbers.end()};
}

void write_query(RegressionWriter& request, const Query& query) {
  request.set("likelihood", query.likelihood->name);
  request.add("parameters", query.parameters);
  request.add("weights", query.weights);
  request.set("response", static_cast<int>(query.response));
  request.set("stride", static_cast<double>(query.stride));
  if (query.wants_constant) request.set("wants_constant", 1);
}

Query read_query(const io::Container& request, Family family) {
  const Likelihood* const own = likelihood_of(family);
  Query query{.likelihood = request.text("likelihood") == own->name ? own : own->overdispersed,
              .weights = numbers_in(request, "weights"),
              .response = static_cast<Query::Response>(request.count("response")),
              .stride = request.count("stride"),
              .wants_constant = request.has("wants_constant")};
  std::ranges::copy(request.array<double>("parameters"), query.parameters.begin());
  return query;
}

class ClusterPasses final : public Passes {
 public:
  ClusterPasses(const Totals& all, const FitOptions& options, const Exchange& exchange)
      : all_(all), options_(options), exchange_(exchange) {}

  [[nodiscard]] WorkingSums sum(const Query& query) const override {
    RegressionWriter request(pass_kind);
    // Every row gives its information, since a partition's sample could be empty.
    Query whole = query;
    whole.stride = 1;
    write_query(request, whole);
    WorkingSums sums;
    std::shared_ptr<Totals> totals;
    for (std::string& bytes : exchange_(request.to_bytes())) {
      const io::Container answer = open_message(std::move(bytes));
      if (answer.has("no_rows")) continue;
      if (!answer.has("log_likelihood")) return {};
      const WideVector parts = read_wide(answer, "log_likelihood", 2);
      sums.log_kernel += parts[0];
      sums.log_constant += parts[1];
      if (totals) {
        totals->merge(read_totals(answer));
      } else {
        totals = std::make_shared<Totals>(read_totals(answer));
      }
    }
    if (!totals) return {};
    totals->dropped_rows = all_.dropped_rows;
    totals->warnings = all_.warnings;
    totals->reservoir = all_.reservoir;
    sums.totals = std::move(totals);
    return sums;
  }

  [[nodiscard]] std::vector<double> tilt(const Query& query, const Linearisation& linear,
                                         const Variances& variances, Tilt kind) const override {
    RegressionWriter request(pass_kind);
    write_query(request, query);
    request.set("tilt", static_cast<int>(kind));
    request.add("variances", variances);
    std::vector<double> sum(linear.system.columns());
    for (std::string& bytes : ask_about(linear, request)) {
      const std::vector<double> part = numbers_in(open_message(std::move(bytes)), "numbers");
      add_scaled(sum.data(), 1, part.data(), sum.size());
    }
    return sum;
  }

  [[nodiscard]] std::optional<DistinctRows> list(const Linearisation& linear,
                                                 std::size_t most) const override {
    RegressionWriter request(pass_kind);
    request.set("most_rows", static_cast<double>(most));
    DistinctRows rows;
    for (std::string& bytes : ask_about(linear, request)) {
      const io::Container answer = open_message(std::move(bytes));
      if (!answer.has("numbers")) return std::nullopt;
      const std::size_t width = linear.problem.terms + 3;
      for (auto rest = answer.array<double>("numbers"); !rest.empty();
           rest = rest.subspan(width + 1))
        rows[{rest.data(), rest.data() + width}] += rest[width];
    }
    return rows.size() <= most ? std::optional(std::move(rows)) : std::nullopt;
  }

 private:
  std::vector<std::string> ask_about(const Linearisation& linear, RegressionWriter& request) const {
    request.add_totals(*linear.totals);
    write_linearisation(request, linear);
    request.set("estimate", to_string(options_.estimate));
    request.add_strings("prior", std::vector{options_.prior.to_json()});
    return exchange_(request.to_bytes());
  }

  const Totals& all_;
  const FitOptions& options_;
  const Exchange& exchange_;
};

}  // namespace

FamilyPartition::FamilyPartition(const Statistics& all, const Data& data, const RunOptions& run)
    : family_(all.totals().layout.basis().family), threads_(run.threads) {
  const SharedBasis& basis = all.totals().layout.shared_basis();
  const auto source = Source::open(data, names_of(basis->inputs));
  passes_ = std::make_unique<LocalPasses>(
      std::move(read_rows({&basis, 1}, *source, true, run)[0].rows), all.shared_totals(), run);
}

std::string FamilyPartition::answer(std::string_view request_bytes) const {
  const Workers workers(threads_, {});
  const io::Container request = open_message(std::string(request_bytes));
  RegressionWriter reply(pass_kind);
  if (!request.has("reference")) {
    const WorkingSums sums = passes_->sum(read_query(request, family_));
    if (sums.totals && sums.totals->rows == 0) {
      reply.set("no_rows", 1);
    } else if (sums.totals) {
      reply.add_totals(*sums.totals);
      reply.add_wide("log_likelihood", {sums.log_kernel, sums.log_constant});
    }
    return reply.to_bytes();
  }
  const auto linear = read_linearisation(
      request, std::make_shared<const Totals>(read_totals(request)),
      {parse_estimate(request.text("estimate")), Prior::from_json(request.strings("prior").at(0))});
  std::vector<double>& numbers = reply.new_array();
  if (request.has("tilt")) {
    numbers = passes_->tilt(read_query(request, family_), *linear, numbers_in(request, "variances"),
                            static_cast<Tilt>(request.count("tilt")));
  } else if (const auto rows = passes_->list(*linear, request.count("most_rows"))) {
    for (const auto& [values, frequency] : *rows) {
      numbers.insert(numbers.end(), values.begin(), values.end());
      numbers.push_back(frequency);
    }
  } else {
    return reply.to_bytes();
  }
  reply.add("numbers", numbers);
  return reply.to_bytes();
}

Model fit_family_on_cluster(const Statistics& all, const FitOptions& options,
                            const Exchange& exchange, const RunOptions& run) {
  return fit_family(ClusterPasses(all.totals(), options, exchange), all.shared_totals(), options,
                    run);
}

}  // namespace suitei::regression::detail

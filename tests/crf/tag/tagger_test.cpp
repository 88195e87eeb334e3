#include <cmath>
#include <map>
#include <regex>
#include <set>
#include <thread>

#include "crf/tag/problem.h"
#include "suitei/limits.h"
#include "support/files.h"

namespace suitei::crf {
namespace {

using test::error_from;
using testing::HasSubstr;

const std::vector<std::string> bio_labels{"O", "B-X", "I-X", "B-Y", "I-Y"};
const std::vector<std::string> bioes_labels{"O", "B-X", "I-X", "E-X", "S-X", "S-Y"};

std::string spell(const Model& model, const Path& path) {
  std::string text;
  for (const std::size_t label : path) text += model.labels()[label];
  return text;
}

test::PathFilter spelled_like(const Model& model, const std::string& pattern) {
  return [model, expression = std::regex(pattern)](const Path& path) {
    return std::regex_match(spell(model, path), expression);
  };
}

/// The CoNLL scorer's reading, from the label names.
bool has_entity(const Model& model, const Path& path, const Entity& entity) {
  const auto name = [&](std::size_t t) { return model.labels()[path[t]]; };
  const auto is = [&](std::size_t t, const std::string& roles) {
    return t < path.size() && roles.find(name(t)[0]) != std::string::npos &&
           name(t).substr(2) == entity.type;
  };
  const auto continues = [&](std::size_t t) { return t > 0 && is(t - 1, "BI") && is(t, "IE"); };
  for (std::size_t t = entity.begin + 1; t < entity.end; ++t) {
    if (!continues(t)) return false;
  }
  return is(entity.begin, "BIES") && !continues(entity.begin) && !continues(entity.end);
}

double mean_probability(const std::vector<test::Enumeration>& oracles,
                        const test::PathFilter& event) {
  double sum = 0;
  for (const test::Enumeration& oracle : oracles) sum += oracle.probability(event);
  return sum / static_cast<double>(oracles.size());
}

/// Checks every kind of probability against the mean of the oracles'.
void expect_probabilities(const Problem& problem, Prediction& prediction,
                          const std::vector<test::Enumeration>& oracles) {
  const Model& model = problem.model();
  std::vector<double> marginals(prediction.marginals().size());
  for (const test::Enumeration& oracle : oracles) {
    std::ranges::transform(
        oracle.marginals(), marginals, marginals.begin(),
        [&](double p, double sum) { return sum + p / static_cast<double>(oracles.size()); });
  }
  expect_all_near(prediction.marginals(), marginals, 1e-11);
  std::vector<ScoredPath> paths = prediction.nbest(3);
  paths.push_back({oracles[0].paths().back().path});
  paths.back().log_probability = prediction.log_probability(paths.back().labels);
  for (const ScoredPath& scored : paths) {
    const Path& path = scored.labels;
    EXPECT_NEAR(std::exp(scored.log_probability),
                mean_probability(oracles, [&](const Path& other) { return other == path; }), 1e-11);
    EXPECT_NEAR(
        prediction.span_probability(1, std::span(path).subspan(1, 2)),
        mean_probability(
            oracles, [&](const Path& other) { return other[1] == path[1] && other[2] == path[2]; }),
        1e-11);
    for (const Entity& entity : prediction.entities(path)) {
      const auto marks_it = [&](const Path& other) { return has_entity(model, other, entity); };
      EXPECT_TRUE(marks_it(path));
      EXPECT_NEAR(entity.probability, mean_probability(oracles, marks_it), 1e-11);
    }
  }
}

void expect_exact(const Problem& problem, const TaggerOptions& options,
                  const test::PathFilter& permitted) {
  const test::Enumeration oracle = problem.enumerate(permitted);
  Prediction prediction = Tagger(problem.model(), options).predict(problem.sequence());
  if (oracle.paths().empty()) {
    EXPECT_THAT(error_from<InputError>([&] { return prediction.labels(); }),
                HasSubstr("the constraints leave it no label"));
    EXPECT_THAT(error_from<InputError>([&] { return prediction.marginals(); }),
                HasSubstr("the constraints leave it no label"));
    return;
  }
  expect_probabilities(problem, prediction, {oracle});
  for (const std::size_t count : {7, 2000}) {
    const std::vector<ScoredPath> paths = prediction.nbest(count);
    ASSERT_EQ(paths.size(), std::min(count, oracle.paths().size()));
    EXPECT_EQ(paths[0].labels, prediction.labels());
    std::set<Path> distinct;
    for (std::size_t i = 0; i < paths.size(); ++i) {
      distinct.insert(paths[i].labels);
      ASSERT_NEAR(prediction.score(paths[i].labels), oracle.paths()[i].score, 1e-9);
      ASSERT_NEAR(paths[i].log_probability, oracle.paths()[i].score - oracle.log_partition(), 1e-9);
    }
    EXPECT_EQ(distinct.size(), paths.size());
  }
}

std::vector<Shape> varied(const std::vector<std::string>& names) {
  std::vector<Shape> shapes;
  for (std::uint64_t seed = 0; seed < 12; ++seed) {
    shapes.push_back({.tokens = 4,
                      .names = names,
                      .edges = seed % 2 == 0 ? 0 : 0.2,
                      .restricted = seed % 3 == 0 ? 0 : 0.6,
                      .state_scale = seed % 4 == 3 ? 400.0 : 1.0,
                      .transition_scale = seed % 6 == 4 ? 70.0 : 1.0,
                      .seed = seed});
  }
  return shapes;
}

TEST(Tagger, PathsSpansAndEntitiesMatchEnumeration) {
  for (const auto& names : {bio_labels, bioes_labels}) {
    for (const Shape& shape : varied(names)) expect_exact(Problem(shape), {}, {});
  }
}

TEST(Tagger, EverythingIsConditionalOnTheBioScheme) {
  for (const Shape& shape : varied(bio_labels)) {
    const Problem problem(shape);
    expect_exact(problem, {.scheme = Scheme::bio},
                 spelled_like(problem.model(), "(O|B-X(I-X)*|B-Y(I-Y)*)*"));
  }
}

TEST(Tagger, EverythingIsConditionalOnTheBioesScheme) {
  for (const Shape& shape : varied(bioes_labels)) {
    const Problem problem(shape);
    expect_exact(problem, {.scheme = Scheme::bioes},
                 spelled_like(problem.model(), "(O|S-X|S-Y|B-X(I-X)*E-X)*"));
  }
}

TEST(Tagger, EverythingIsConditionalOnForbiddenTransitions) {
  for (const Shape& shape : varied({"a", "b", "c"})) {
    const Problem problem(shape);
    expect_exact(problem, {.forbidden_transitions = {{"a", "b"}, {"c", "c"}, {"c", "b"}}},
                 spelled_like(problem.model(), "(?!.*(ab|cc|cb)).*"));
  }
}

TEST(Tagger, ABanCanForceALabelThatWouldUnderflow) {
  ModelBuilder builder({"O", "B", "I"}, no_template());
  builder.add_state("out", 0, 1000);
  builder.add_state("in", 2, 3000);
  const Model model = std::move(builder).build();
  const Sequence sequence = sequence_of({"out", "in"});
  EXPECT_EQ(Tagger(model).tag(sequence), (Path{0, 2}));
  Prediction prediction = Tagger(model, {.scheme = Scheme::bio}).predict(sequence);
  EXPECT_EQ(prediction.labels(), (Path{1, 2}));
  EXPECT_NEAR(prediction.marginal(0, 1), 1, 1e-12);
  EXPECT_EQ(prediction.log_probability(Path{0, 2}), -INFINITY);
  EXPECT_EQ(prediction.span_probability(0, Path{0, 2}), 0);
}

TEST(Tagger, TheMarginalDecoderMaximisesExpectedRightLabelsAmongPermittedPaths) {
  for (Shape shape : varied(bio_labels)) {
    shape.restricted = 0;
    const Problem problem(shape);
    for (const Scheme scheme : {Scheme::none, Scheme::bio}) {
      const test::PathFilter permitted =
          spelled_like(problem.model(), scheme == Scheme::bio ? "(O|B-X(I-X)*|B-Y(I-Y)*)*" : ".*");
      const test::Enumeration oracle = problem.enumerate(permitted);
      const auto expected_right = [marginals = oracle.marginals()](const Path& path) {
        double sum = 0;
        for (std::size_t t = 0; t < path.size(); ++t) sum += marginals[t * 5 + path[t]];
        return sum;
      };
      const Path path = Tagger(problem.model(), {.decoder = Decoder::marginal, .scheme = scheme})
                            .tag(problem.sequence());
      EXPECT_TRUE(permitted(path));
      for (const auto& entry : oracle.paths()) {
        ASSERT_LE(expected_right(entry.path), expected_right(path) + 1e-10);
      }
    }
  }
}

TEST(Tagger, TiesGoToTheLowestLabelAndTheListOfPathsRunsOut) {
  Prediction prediction =
      Tagger(ModelBuilder({"A", "B"}, no_template()).build()).predict(sequence_of({"x", "y"}));
  EXPECT_EQ(prediction.labels(), (Path{0, 0}));
  const std::vector<ScoredPath> paths = prediction.nbest(10);
  ASSERT_EQ(paths.size(), 4);
  for (const ScoredPath& path : paths) EXPECT_NEAR(std::exp(path.log_probability), 0.25, 1e-15);
  EXPECT_TRUE(prediction.nbest(0).empty());
}

TEST(Tagger, GivesCrfsuitesFiguresForItsReferenceModel) {
  ModelBuilder builder({"A", "B"}, no_template());
  builder.add_state("x", 0, 1);
  builder.add_state("y", 1, 2);
  builder.add_transition(0, 1, 0.5);
  Prediction prediction = Tagger(std::move(builder).build()).predict(sequence_of({"x", "y"}));
  EXPECT_EQ(prediction.score(prediction.labels()), 3.5);
  EXPECT_NEAR(std::exp(prediction.log_probability(Path{0, 1})), 0.7488322659876908, 1e-15);
  EXPECT_NEAR(prediction.marginal(0, 0), 0.8103001615108211, 1e-15);
}

TEST(Tagger, SamplesFollowTheDistribution) {
  constexpr std::size_t count = 20'000;
  for (const std::size_t draws : {0, 3}) {
    const Problem problem(
        {.names = {"O", "B-X", "I-X"}, .edges = 0.3, .state_scale = 0.3, .draws = draws});
    const test::PathFilter permitted = spelled_like(problem.model(), "(O|B-X(I-X)*)*");
    const std::vector<test::Enumeration> oracles =
        draws > 0 ? problem.enumerate_draws(permitted) : std::vector{problem.enumerate(permitted)};
    Prediction prediction =
        Tagger(problem.model(), {.scheme = Scheme::bio}).predict(problem.sequence());
    std::map<Path, double> shares;
    for (const ScoredPath& path : prediction.sample(count, 1)) shares[path.labels] += 1.0 / count;
    for (const auto& entry : oracles[0].paths()) {
      const double p = mean_probability(oracles, [&](const Path& y) { return y == entry.path; });
      EXPECT_NEAR(shares[entry.path], p, 4 * std::sqrt(p / count) + 1e-4);
    }
    EXPECT_EQ(shares.size(), oracles[0].paths().size());
    EXPECT_EQ(prediction.sample(9, 5).back().labels, prediction.sample(9, 5).back().labels);
  }
}

TEST(Tagger, ContributionsAddUpToTheScore) {
  const Problem problem({.labels = 3, .tokens = 4, .edges = 0.5});
  const Prediction prediction = Tagger(problem.model()).predict(problem.sequence());
  const test::Enumeration oracle = problem.enumerate();
  for (const auto& entry : oracle.paths()) {
    double sum = 0;
    for (const Contribution& part : prediction.explain(entry.path)) {
      const Feature feature = problem.model().feature(part.feature);
      EXPECT_EQ(feature.label, entry.path[part.token]);
      EXPECT_EQ(part.score, part.value * feature.weight);
      sum += part.score;
    }
    EXPECT_NEAR(sum, entry.score, 1e-12);
  }
}

TEST(Tagger, BayesProbabilitiesAreAveragesOverTheDraws) {
  for (Shape shape : varied(bio_labels)) {
    shape.draws = 3;
    const Problem problem(shape);
    const test::PathFilter permitted = spelled_like(problem.model(), "(O|B-X(I-X)*|B-Y(I-Y)*)*");
    const std::vector<test::Enumeration> oracles = problem.enumerate_draws(permitted);
    if (oracles[0].paths().empty()) continue;
    Prediction prediction =
        Tagger(problem.model(), {.scheme = Scheme::bio}).predict(problem.sequence());
    expect_probabilities(problem, prediction, oracles);
    EXPECT_TRUE(permitted(prediction.labels()));
    const auto expected_right = [&](const Path& path) {
      double sum = 0;
      for (std::size_t t = 0; t < path.size(); ++t) sum += prediction.marginal(t, path[t]);
      return sum;
    };
    for (const ScoredPath& path : prediction.nbest(5)) {
      EXPECT_GE(expected_right(prediction.labels()), expected_right(path.labels));
    }
  }
}

TEST(Tagger, ReducibleUncertaintyIsTheDrawsDivergenceFromTheirMean) {
  const Problem problem({.labels = 4, .tokens = 3, .draws = 5});
  Prediction prediction = Tagger(problem.model()).predict(problem.sequence());
  std::vector<double> divergences(3);
  for (const test::Enumeration& draw : problem.enumerate_draws()) {
    const std::vector<double> p = draw.marginals();
    for (std::size_t i = 0; i < p.size(); ++i) {
      divergences[i / 4] += p[i] * std::log(p[i] / prediction.marginals()[i]) / 5;
    }
  }
  for (std::size_t t = 0; t < 3; ++t) {
    EXPECT_NEAR(prediction.uncertainty()[t].reducible, divergences[t], 1e-12);
    EXPECT_GT(prediction.uncertainty()[t].total, divergences[t]);
  }
  EXPECT_NEAR(labelling_priority(prediction),
              std::accumulate(divergences.begin(), divergences.end(), 0.0) / 3, 1e-12);
}

TEST(Tagger, ALongBayesSequenceAveragesTheSameWay) {
  const Problem problem({.labels = 2, .tokens = 50'000, .draws = 3});
  Prediction prediction = Tagger(problem.model()).predict(problem.sequence());
  double expected = 0;
  for (std::size_t d = 0; d < 3; ++d) {
    std::vector<double> weights(problem.model().weights().size());
    for (std::size_t k = 0; k < weights.size(); ++k) weights[k] = problem.model().draws(k)[d];
    expected +=
        Tagger(problem.model().with_weights(weights)).predict(problem.sequence()).marginal(77, 1);
  }
  EXPECT_NEAR(prediction.marginal(77, 1), expected / 3, 1e-12);
  EXPECT_NEAR(prediction.span_probability(77, Path{1}), expected / 3, 1e-12);
}

TEST(Tagger, RankingDoesNotFavourLongSequences) {
  ModelBuilder builder({"A", "B"}, no_template());
  builder.add_state("sure", 0, 9);
  builder.add_state("likely", 0, 2);
  const std::vector<Sequence> sequences{sequence_of({"sure"}),
                                        sequence_of(std::vector<std::string>(50, "likely")),
                                        sequence_of({"new"})};
  const std::vector<RankedSequence> ranking = rank(Tagger(std::move(builder).build()), sequences);
  EXPECT_EQ(ranking[0].position, 2);
  EXPECT_NEAR(ranking[0].priority, std::log(2), 1e-15);
  EXPECT_EQ(ranking[1].position, 1);
}

TEST(Tagger, ThreadsAndReusedBuffersChangeNothing) {
  const Tagger tagger(Problem({.labels = 9, .tokens = 20, .edges = 0.1}).model());
  std::vector<Sequence> sequences(1);
  for (std::uint64_t seed = 1; seed < 200; ++seed) {
    sequences.push_back(
        Problem({.labels = 9, .tokens = 1 + seed % 13, .restricted = 0.2, .seed = seed})
            .sequence());
  }
  std::vector<std::vector<double>> marginals(sequences.size());
  const std::jthread other([&] { EXPECT_EQ(tagger.tag(sequences, 3), tagger.tag(sequences, 1)); });
  tagger.predict(
      sequences,
      [&](std::size_t i, Prediction& prediction) {
        marginals[i].assign(prediction.marginals().begin(), prediction.marginals().end());
      },
      4);
  for (std::size_t i = 0; i < sequences.size(); ++i) {
    expect_all_near(tagger.predict(sequences[i]).marginals(), marginals[i], 0);
  }
}

TEST(Tagger, AnEmptySequenceHasOneEmptyPath) {
  Prediction prediction = Tagger(Problem({.draws = 2}).model()).predict(Sequence());
  EXPECT_TRUE(prediction.labels().empty());
  EXPECT_TRUE(prediction.marginals().empty());
  EXPECT_EQ(prediction.nbest(3).size(), 1);
  EXPECT_EQ(prediction.sample(2).size(), 2);
  EXPECT_EQ(prediction.log_probability({}), 0);
  EXPECT_EQ(labelling_priority(prediction), 0);
}

TEST(Tagger, RefusesWhatItCannotDo) {
  const Problem problem({.names = bio_labels});
  const Model& model = problem.model();
  const auto refusal = [](auto action) { return error_from<InvalidArgument>(action); };
  EXPECT_THAT(refusal([&] { return Tagger(model, {.scheme = Scheme::bioes}); }),
              HasSubstr("do not follow the BIOES scheme"));
  EXPECT_THAT(refusal([&] { return Tagger(model, {.forbidden_transitions = {{"O", "Z"}}}); }),
              HasSubstr("no label 'Z'"));
  Prediction prediction = Tagger(model).predict(problem.sequence());
  EXPECT_THAT(refusal([&] { return prediction.log_probability(Path{0}); }),
              HasSubstr("1 labels for 3 tokens"));
  EXPECT_THAT(refusal([&] { return prediction.marginal(3, 0); }), HasSubstr("past the end"));
  EXPECT_THAT(refusal([&] { return prediction.marginal(0, 5); }), HasSubstr("no label 5"));
  EXPECT_THAT(refusal([&] { return prediction.nbest(limits::crf_nbest + 1); }),
              HasSubstr("at most"));
  EXPECT_THAT(refusal([&] { return prediction.sample(limits::crf_samples + 1); }),
              HasSubstr("at most"));
  Sequence sequence;
  sequence.add_token().allow_label("Z");
  EXPECT_THAT(error_from<InputError>([&] { return Tagger(model).tag(sequence); }),
              HasSubstr("position 0: the model has no label 'Z'"));
}

}  // namespace
}  // namespace suitei::crf

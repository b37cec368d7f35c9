#include <gmock/gmock.h>

#include <algorithm>
#include <cmath>
#include <functional>
#include <set>

#include "core/search/halving.hpp"
#include "core/search/proposer.hpp"
#include "core/search/space.hpp"

namespace sortie::search {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;
using Stage = Course::Stage;

std::vector<Trial> searched(const Cube& cube, std::int64_t seed, std::size_t count,
                            const std::function<std::optional<double>(const Point&)>& loss) {
  std::vector<Trial> trials;
  while (trials.size() < count) {
    const Point point = propose(cube, seed, trials.size(), trials);
    trials.push_back({point, true, loss(point)});
  }
  return trials;
}

double best_loss(const std::vector<Trial>& trials) {
  double best = INFINITY;
  for (const Trial& trial : trials) best = std::min(best, trial.loss.value_or(INFINITY));
  return best;
}

double bowl(const Point& at) { return std::pow(at[0] - 0.3, 2) + std::pow(at[1] - 0.7, 2); }

TEST(Dimension, ReachesBothEndsAndNothingBeyond) {
  const Dimension rate{"lr", Scale::log, {1e-5, 0.1}};
  const Dimension layers{"layers", Scale::integer, {-2, 12}};
  const Dimension narrow{"x", Scale::uniform, {1e6, 1e6 + 1}};

  EXPECT_EQ(rate.value_at(0), Value(1e-5));
  EXPECT_EQ(rate.value_at(0.5), Value(1e-3));
  EXPECT_EQ(rate.value_at(1), Value(0.1));
  EXPECT_EQ(layers.value_at(0), Value(-2));
  EXPECT_EQ(layers.value_at(1), Value(12));
  EXPECT_EQ(narrow.value_at(0.25), Value(1000000.25));
}

TEST(Space, KeepsTheSpellingOfAChoiceWhenItIsStored) {
  Value version = 1.1;
  version.spell("1.10");

  const Space space = Space::from_stored(Space{{{"v", Scale::choice, {"a", version}, false}}, 7}.stored());

  EXPECT_EQ(space.values_at({0.9})["v"].spelling(), "1.10");
  EXPECT_FALSE(space.cube().front().is_open);
  EXPECT_EQ(space.seed, 7);
}

TEST(Draws, CoverEachSideEvenly) {
  const Cube cube{{}, {.levels = 3}};
  std::set<int> sixths;
  std::multiset<double> levels;
  for (std::size_t trial = 0; trial < first_trials(cube); ++trial) {
    sixths.insert(static_cast<int>(draw(cube, 1, trial)[0] * 6));
    levels.insert(draw(cube, 1, trial)[1]);
  }

  EXPECT_EQ(sixths.size(), 6);
  EXPECT_EQ(levels.count(0.5), 2);
  EXPECT_NE(draw(cube, 1, 0), draw(cube, 2, 0));
}

TEST(Proposer, FindsTheBottomOfABowlAndIsAPureFunction) {
  const auto trials = searched(Cube(2), 3, 20, bowl);

  EXPECT_LT(best_loss(trials), 1e-4);
  EXPECT_EQ(propose(Cube(2), 3, 19, std::span(trials).first(19)), trials.back().point);
}

TEST(Proposer, KeepsOutOfWhereTrialsFail) {
  for (const std::int64_t seed : {1, 2, 3}) {
    const auto trials = searched(Cube(2), seed, 26,
                                 [](const Point& at) { return at[0] > 0.5 ? std::nullopt : std::optional(bowl(at)); });

    EXPECT_LE(std::ranges::count_if(std::span(trials).last(20), [](const Trial& trial) { return !trial.loss; }), 3);
    EXPECT_LT(best_loss(trials), 1e-3);
  }
}

TEST(Proposer, GoesElsewhereWhileATrialStillRuns) {
  auto trials = searched(Cube(2), 5, 7, bowl);
  const Point running = propose(Cube(2), 5, 7, trials);
  const auto gap = [&](const Point& next) { return std::hypot(next[0] - running[0], next[1] - running[1]); };
  const double unaware = gap(propose(Cube(2), 5, 8, trials));
  trials.push_back({running});

  EXPECT_GT(gap(propose(Cube(2), 5, 8, trials)), std::max(0.02, 2 * unaware));
}

TEST(Proposer, RepeatsNoPointWhileThereAreOthers) {
  const Cube cube{{.levels = 4}, {.levels = 5, .is_ordered = false}};
  for (const auto loss : {bowl, +[](const Point&) { return 1.0; }}) {
    const auto trials = searched(cube, 1, 18, loss);
    std::set<Point> seen;
    for (const Trial& trial : trials) seen.insert(trial.point);

    EXPECT_EQ(seen.size(), trials.size());
  }
}

TEST(Proposer, LeavesASettledSideWhereItWasDrawn) {
  const Cube cube{{}, {.is_open = false}};

  EXPECT_EQ(searched(cube, 1, 12, bowl).back().point[1], draw(cube, 1, 11)[1]);
}

Course falling(double floor, int readings, Stage stage = Stage::running) {
  Course course{.stage = stage};
  for (int step = 1; step <= readings; ++step) course.losses.push_back(floor + (1.0 / step));
  return course;
}

TEST(Halving, StopsWhatIsOutsideTheBestThirdAtItsRung) {
  const std::vector courses{falling(0.1, 24, Stage::complete), falling(0.2, 2), falling(0, 3), falling(9, 1)};

  EXPECT_THAT(trailing(courses), ElementsAre(1));
}

TEST(Halving, SparesAJobThatIsNearlyDoneOrTiedAndWaitsLongerInLongJobs) {
  EXPECT_THAT(trailing(std::vector{falling(0, 24, Stage::complete), falling(5, 23), falling(0, 8)}), IsEmpty());
  EXPECT_THAT(trailing(std::vector{falling(0, 2400, Stage::complete), falling(5, 200)}), IsEmpty());
}

TEST(Halving, SparesAJobThatHasTakenTheLeadSinceItsRung) {
  std::vector<Course> courses{{std::vector(20, 0.5), Stage::complete}, {std::vector(8, 0.6), Stage::running}};
  EXPECT_THAT(trailing(courses), ElementsAre(1));

  courses[1].losses.resize(15, 0.01);
  EXPECT_THAT(trailing(courses), IsEmpty());
}

TEST(Halving, WithoutACompleteJobStopsOnlyWhatIsFarBehind) {
  EXPECT_THAT(trailing(std::vector{falling(0, 4), falling(0.1, 4), falling(1, 4)}), ElementsAre(2));
}

TEST(Halving, TakesADivergedJobFirstButNotOneThatHasNoValueYet) {
  const std::vector<Course> courses{falling(0, 24, Stage::complete), falling(1, 4), {{0.5, NAN, NAN}, Stage::running}};

  EXPECT_THAT(trailing(courses), ElementsAre(2, 1));
  EXPECT_THAT(trailing(std::vector<Course>{{{INFINITY, INFINITY}, Stage::running}, {{1, INFINITY}, Stage::running}}),
              IsEmpty());
}

// Four run at once, and the launcher looks after every second reading.
TEST(Halving, SparesASearchHalfItsStepsAndKeepsItsWinner) {
  constexpr std::size_t jobs = 24;
  constexpr std::size_t steps = 30;
  for (const std::int64_t seed : {1, 2, 3}) {
    std::vector<Course> courses;
    std::vector<Trial> trials;
    const auto running = [&] { return std::ranges::count(courses, Stage::running, &Course::stage); };
    do {
      for (std::size_t at = 0; at < trials.size(); ++at) {
        if (courses[at].stage != Stage::running)
          trials[at] = {trials[at].point, true, final_loss(courses[at], courses)};
      }
      while (running() < 4 && trials.size() < jobs) {
        trials.push_back({propose(Cube(2), seed, trials.size(), trials, Aim::clear_gain)});
        courses.push_back(falling(0, 0));
      }
      for (std::size_t at = 0; at < trials.size(); ++at) {
        const std::size_t done = courses[at].losses.size() + 2;
        if (courses[at].stage == Stage::running)
          courses[at] =
              falling(bowl(trials[at].point), static_cast<int>(done), done < steps ? Stage::running : Stage::complete);
      }
      for (const std::size_t at : trailing(courses)) courses[at].stage = Stage::other;
    } while (running() > 0 || trials.size() < jobs);

    std::size_t spent = 0;
    for (const Course& course : courses) spent += course.losses.size();
    const auto winner = std::ranges::min_element(trials, {}, [](const Trial& trial) { return bowl(trial.point); });
    EXPECT_LE(spent, jobs * steps / 2);
    EXPECT_EQ(courses[static_cast<std::size_t>(winner - trials.begin())].stage, Stage::complete);
    EXPECT_LT(bowl(winner->point), 0.005);
  }
}

TEST(Halving, GuessesWhereAStoppedJobWouldHaveEnded) {
  const std::vector courses{falling(0, 10, Stage::complete), falling(0.5, 2, Stage::other), Course{{1, NAN}}};

  EXPECT_DOUBLE_EQ(*final_loss(courses[1], courses), 0.6);
  EXPECT_EQ(final_loss(courses[2], courses), std::nullopt);
}

}  // namespace
}  // namespace sortie::search

#include "runs/fake_engine.hpp"
#include "runs/observe.hpp"
#include "runs/record/store.hpp"

namespace sortie::runs {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

class Submitting : public WithFakeEngine {
 protected:
  Findings findings_of_submitting() {
    try {
      submit_job("job");
    } catch (const Error& error) {
      return error.findings();
    }
    return {};
  }

  static std::vector<sortie::Run> recorded() {
    Findings damaged;
    return all(damaged);
  }
};

TEST_F(Submitting, FindsTheJobAfterALostReplyAndDoesNotSendItAgain) {
  cluster.replies = {lost_reply()};

  const auto run = submit_job("job");

  EXPECT_THAT(cluster.sendings, ElementsAre("job"));
  EXPECT_EQ(run.history().handle, Handle("job"));
}

TEST_F(Submitting, SendsAgainUntilARequestArrives) {
  cluster.replies = {lost_request(), lost_request(), lost_request()};

  submit_job("job");

  EXPECT_EQ(cluster.sendings.size(), 4U);
  EXPECT_THAT(cluster.starts, ElementsAre("job"));
}

TEST_F(Submitting, KeepsTheRunAndSaysThatItMayExistWhenNoSendingIsAnswered) {
  cluster.replies.assign(4, lost_request());

  EXPECT_THAT(findings_of_submitting(), ElementsAre(IsError("fake.failed", ""), IsNote("run.unclear", "")));
  ASSERT_EQ(recorded().size(), 1U);
  EXPECT_TRUE(was_never_sent(observe(recorded().front(), engines)));
}

TEST_F(Submitting, LetsALaterStatusFindAJobThatArrivedLate) {
  cluster.replies.assign(4, lost_request());
  findings_of_submitting();
  observe(recorded().at(0), engines);

  cluster.jobs["job"].status.state = State::running;

  EXPECT_EQ(observe(recorded().at(0), engines).state, State::running);
}

TEST_F(Submitting, RemovesARefusedRunAndWhatWasStagedForIt) {
  cluster.replies = {refusal(Cause::job)};

  EXPECT_THAT(findings_of_submitting(), ElementsAre(IsError("fake.failed", "")));
  EXPECT_THAT(cluster.released, ElementsAre("job"));
  EXPECT_THAT(recorded(), IsEmpty());
}

TEST_F(Submitting, KeepsARefusedRunWhoseStagedFilesCannotBeRemovedYet) {
  cluster.replies = {refusal(Cause::credentials)};
  cluster.release_error = failure(Cause::credentials);

  findings_of_submitting();

  ASSERT_EQ(recorded().size(), 1U);
  EXPECT_EQ(recorded().front().history().end.value().state, State::failed);
}

TEST_F(Submitting, TakesTheRefusalOfASecondSendingForSuccessWhenTheFirstHasArrived) {
  cluster.replies = {lost_request(), {.error = failure(Cause::job), .is_refusal = true, .arrives = true}};

  EXPECT_EQ(submit_job("job").history().handle, Handle("job"));
}

TEST_F(Submitting, DoesNotTakeBadCredentialsAsProofThatAnEarlierSendingWasLost) {
  cluster.replies.assign(4, refusal(Cause::credentials));
  cluster.replies.front() = lost_request();

  EXPECT_THAT(findings_of_submitting(), testing::Contains(IsNote("run.unclear", "")));
  EXPECT_THAT(cluster.released, IsEmpty());
}

}  // namespace
}  // namespace sortie::runs

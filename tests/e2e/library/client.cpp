// Calls the library for test_library.py: one call and its argument on each line of input, one line for each answer.
#include <sortie/sortie.hpp>

#include <iostream>

namespace {

std::string codes_of(const std::vector<sortie::Finding>& findings) {
  std::string codes;
  for (const auto& finding : findings) codes += finding.code + ":" + std::to_string(finding.line) + " ";
  return codes;
}

class Client {
 public:
  std::string answer(const std::string& call, const std::string& argument) {
    if (call == "version") return std::string(sortie::version());
    if (call == "check") return codes_of(sortie::check(*job_));
    if (call == "check_online") return codes_of(sortie::check(*job_, sortie::Reach::online));
    if (call == "plan") return sortie::plan(*job_).json;
    if (call == "submit") return run_.emplace(sortie::submit(*job_)).id();
    if (call == "attach") return run_.emplace(sortie::attach(argument, options_)).name();
    if (call == "status") return std::string(to_string(run_->status().state));
    if (call == "wait") return run_->wait().json;
    if (call == "logs") return logs();
    act(call, argument);
    return "";
  }

 private:
  void act(const std::string& call, const std::string& argument) {
    if (call == "on") options_.on = argument;
    if (call == "set") options_.overrides.push_back(argument);
    if (call == "load") job_ = sortie::load(argument, options_);
    if (call == "load_text") job_ = sortie::load_text(argument, options_);
    if (call == "stop") run_->stop();
    if (call == "fetch") run_->fetch(argument);
    if (call == "cd") std::filesystem::current_path(argument);
    if (call == "give_up") (void)run_->wait([](const auto&) { throw std::filesystem::filesystem_error("mine", {}); });
  }

  [[nodiscard]] std::string logs() const {
    std::string text;
    run_->logs([&](const sortie::LogPiece& piece) {
      if (piece.job) text += "job" + std::to_string(*piece.job) + ":";
      text += std::to_string(piece.node) + ":" + std::string(piece.bytes);
    });
    return text;
  }

  sortie::Options options_;
  std::optional<sortie::Job> job_;
  std::optional<sortie::Run> run_;
};

}  // namespace

int main() {
  Client client;
  for (std::string call, argument; std::getline(std::cin, call, ' ') && std::getline(std::cin, argument);) {
    std::string answer;
    try {
      answer = client.answer(call, argument);
    } catch (const sortie::Error& error) {
      answer = (error.kind() == sortie::Error::Kind::input ? "input " : "outside ") + codes_of(error.findings());
    } catch (const std::filesystem::filesystem_error&) {
      answer = "the caller's own";
    }
    for (const char c : answer) std::cout << (c == '\n' ? ' ' : c);
    std::cout << '\n' << std::flush;
  }
}

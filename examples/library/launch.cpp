// Runs a job, shows its log, and fetches its results.
#include <sortie/sortie.hpp>

#include <iostream>

int main(int count, char** words) {
  if (count < 3) {
    std::cerr << "usage: launch JOB RESULTS_FOLDER [KEY=VALUE...]\n";
    return 2;
  }
  sortie::Options options;
  options.overrides.assign(words + 3, words + count);
  options.on_progress = [](std::string_view text) { std::cerr << text; };

  try {
    const sortie::Run run = sortie::submit(sortie::load(words[1], options));
    std::cerr << "run " << run.id() << " is " << run.name() << " on " << run.backend() << '\n';

    const sortie::Status end = run.wait([](const sortie::LogPiece& piece) { std::cout << piece.bytes << std::flush; });
    if (end.state != sortie::State::succeeded) {
      std::cerr << to_string(end.state) << ": " << end.reason << '\n';
      return 1;
    }
    run.fetch(words[2]);
    return 0;
  } catch (const sortie::Error& error) {
    std::cerr << error.what() << '\n';
    return error.kind() == sortie::Error::Kind::input ? 2 : 3;
  }
}

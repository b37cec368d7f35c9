#include <fcntl.h>

#include <algorithm>
#include <cstdlib>
#include <filesystem>

#include "api/jobs.hpp"
#include "cli/console.hpp"
#include "cli/finding_text.hpp"
#include "cli/parse.hpp"
#include "core/base/error.hpp"
#include "core/base/interrupt.hpp"

namespace sortie::cli {
namespace {

Exit dispatch(const Strings& words, Console& console) {
  const auto commands = all_commands();
  const auto parsed = parse(commands, words);
  if (const auto* invocation = std::get_if<Invocation>(&parsed))
    return invocation->command->run(invocation->arguments, console);
  if (const auto* help = std::get_if<Help>(&parsed)) {
    console.print(help->text);
  } else if (console.json()) {
    console.print_json(Value::map({{"schema", 1}, {"version", std::get<Version>(parsed).number}}));
  } else {
    console.print("sortie " + std::get<Version>(parsed).number + "\n");
  }
  return Exit::fine;
}

Exit report(const Error& error, Console& console) {
  Findings findings = error.findings();
  // The user knows that they pressed Ctrl-C.
  std::erase_if(findings, [](const Finding& finding) { return finding.code == "interrupted"; });
  console.print(findings_text(findings), Stream::err);
  if (console.json()) {
    Value answer = console.noted_run();
    answer.set("schema", 1);
    answer.set("findings", api::findings_value(error.findings()));
    console.print_json(answer);
  }
  if (error.kind() == ErrorKind::interrupted) return Exit::interrupted;
  return error.kind() == ErrorKind::input ? Exit::bad_input : Exit::outside_failure;
}

Exit run(const Strings& words) {
  Console console(std::ranges::contains(words.begin(), std::ranges::find(words, "--"), "--json"));
  try {
    return dispatch(words, console);
  } catch (const Error& error) {
    return report(error, console);
  } catch (const std::filesystem::filesystem_error& error) {
    return report(system_error("use", error.path1().native(), error.code().value()), console);
  } catch (const std::exception& error) {
    return report(outside_error("internal", error.what(), "this is a fault in Sortie: please report it"), console);
  }
}

// Otherwise the first file that we open would take a closed stream's number, and be written to as that stream.
void fill_closed_streams() {
  for (int stream = 0; stream < 3; ++stream) {
    if (::fcntl(stream, F_GETFD) < 0) ::open("/dev/null", O_RDWR);
  }
}

// The AWS SDK is never shut down, so its threads must not meet static destructors. No output is buffered.
[[noreturn]] void leave(Exit exit) {
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
  std::exit(static_cast<int>(exit));  // The sanitizers report at exit.
#else
  std::_Exit(static_cast<int>(exit));
#endif
}

}  // namespace
}  // namespace sortie::cli

int main(int count, char** words) {
  using sortie::cli::Exit;
  try {
    sortie::cli::fill_closed_streams();
    sortie::catch_interrupts();
    sortie::cli::leave(sortie::cli::run({words + 1, words + count}));
  } catch (...) {
    return static_cast<int>(Exit::outside_failure);  // even the report could not be written
  }
}

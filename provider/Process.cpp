#include "provider/Process.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <format>

namespace oc::provider {

static pid_t spawn(std::vector<std::string> &command, const fs::path &output,
                   const fs::path &errors) {
  std::vector<char *> words;
  for (std::string &word : command)
    words.push_back(word.data());
  words.push_back(nullptr);

  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  auto redirect = [&](int stream, const fs::path &file) {
    return posix_spawn_file_actions_addopen(&actions, stream, file.c_str(),
                                            O_WRONLY | O_CREAT | O_TRUNC, 0600);
  };
  pid_t child = 0;
  int problem = redirect(STDOUT_FILENO, output);
  if (!problem)
    problem = redirect(STDERR_FILENO, errors);
  if (!problem)
    problem =
        posix_spawn(&child, words[0], &actions, nullptr, words.data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  if (problem)
    throw std::system_error(problem, std::generic_category(),
                            "cannot run " + command[0]);
  return child;
}

Outcome runProcess(std::vector<std::string> command, const fs::path &scratch) {
  fs::path output = scratch / "output", errors = scratch / "errors";
  pid_t child = spawn(command, output, errors), ended = 0;
  int status = 0;
  do
    ended = waitpid(child, &status, 0);
  while (ended < 0 && errno == EINTR);

  Outcome outcome{status == 0, readFile(output), readFile(errors)};
  // A program that ignores SIGCHLD, or reaps all children, hides the status.
  if (ended < 0)
    outcome.succeeded = outcome.errors.empty();
  if (WIFSIGNALED(status))
    outcome.errors =
        std::format("{} ended with signal {}", command[0], WTERMSIG(status));
  return outcome;
}

} // namespace oc::provider

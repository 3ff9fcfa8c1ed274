// Which of a model's variants this machine can run.

#pragma once

#include <stdbool.h>

/// `cpu` is a value of `--cpu`. The system must have enabled its registers too.
bool oc_can_run(const char *cpu);

// Scores one customer with the pipeline that churn.py has exported. See
// docs/classic.md for the commands that build it.

#include "libchurn.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum { PLAN, CITY, FEE, MONTHS, INPUTS };
/// A sequence of maps is two outputs: a row of values for each map, and the
/// keys that they share.
enum { LABELS, PROBABILITIES, CLASSES, OUTPUTS };

/// An empty argument is a gap. Returns 0 for one that is no number.
static int parse_number(const char *text, float *value) {
  char *end = NULL;
  *value = strtof(text, &end);
  if (!*text)
    *value = NAN;
  return !*end;
}

static void print_prediction(const OcOutput outputs[OUTPUTS]) {
  const OcString *labels = outputs[LABELS].tensor.data;
  const float *probabilities = outputs[PROBABILITIES].tensor.data;
  const OcString *classes = outputs[CLASSES].tensor.data;
  printf("%s\n", labels[0].data);
  for (int64_t i = 0; i < outputs[CLASSES].tensor.shape[0]; ++i)
    printf("  %-8s %.2f\n", classes[i].data, probabilities[i]);
}

int main(int argc, char **argv) {
  float fee = 0, months = 0;
  if (argc != 5 || !parse_number(argv[3], &fee) ||
      !parse_number(argv[4], &months)) {
    fputs("usage: churn PLAN CITY FEE MONTHS\n", stderr);
    return 2;
  }
  const OcString plan = {argv[1], strlen(argv[1])};
  const OcString city = {argv[2], strlen(argv[2])};
  // Each input is one column of the table, here with one row.
  const int64_t shape[] = {1, 1};
  const OcTensor inputs[INPUTS] = {
      [PLAN] = {OC_STRING, 2, shape, NULL, &plan},
      [CITY] = {OC_STRING, 2, shape, NULL, &city},
      [FEE] = {OC_FLOAT32, 2, shape, NULL, &fee},
      [MONTHS] = {OC_FLOAT32, 2, shape, NULL, &months}};
  OcOutput outputs[OUTPUTS] = {0};

  OcContext *context = NULL;
  OcStatus status = oc_create(churn_model(), NULL, &context);
  if (status != OC_OK) {
    fprintf(stderr, "%s\n", oc_status_text(status));
    return 1;
  }
  status = oc_run(context, inputs, INPUTS, outputs, OUTPUTS);
  if (status == OC_OK)
    print_prediction(outputs);
  else
    fprintf(stderr, "%s\n", oc_message(context));
  oc_destroy(context);
  return status != OC_OK;
}

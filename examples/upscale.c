// Draws a small picture, doubles its size with the compiled upscaler, and saves
// the result as a BMP file.

#include "upscaler.h"

#include <math.h>
#include <stdio.h>

enum { PLANES = 3, HEIGHT = 96, WIDTH = 128 };

static void draw_rings(float picture[PLANES][HEIGHT][WIDTH]) {
  for (int plane = 0; plane < PLANES; ++plane)
    for (int y = 0; y < HEIGHT; ++y)
      for (int x = 0; x < WIDTH; ++x) {
        double radius = hypot(x - WIDTH / 2.0, y - HEIGHT / 2.0);
        picture[plane][y][x] =
            (float)(0.5 + 0.5 * cos(radius * radius / 120 + 2 * plane));
      }
}

/// `picture` is [3, 1, height, width], with a width that is a multiple of 4.
static int save_bmp(const char *path, const OcTensor *picture) {
  FILE *file = fopen(path, "wb");
  if (!file)
    return -1;
  uint32_t height = picture->shape[2], width = picture->shape[3];
  uint32_t header[13] = {
      54 + PLANES * height * width, 0, 54, 40, width, height, 1 | 24 << 16};
  fputs("BM", file);
  fwrite(header, sizeof header, 1, file);
  const float *values = picture->data;
  for (size_t y = height; y-- > 0;)
    for (size_t x = 0; x < width; ++x)
      for (size_t plane = PLANES; plane-- > 0;) {
        float value = values[(plane * height + y) * width + x];
        fputc((int)lroundf(255 * fminf(fmaxf(value, 0), 1)), file);
      }
  return fclose(file);
}

int main(int argc, char **argv) {
  if (argc != 2) {
    fputs("usage: upscale OUTPUT.bmp\n", stderr);
    return 2;
  }
  static float picture[PLANES][HEIGHT][WIDTH];
  draw_rings(picture);

  OcContext *context = NULL;
  if (oc_create(upscaler_model(), NULL, &context) != OC_OK)
    return 1;
  const int64_t shape[] = {PLANES, 1, HEIGHT, WIDTH};
  OcTensor input = {OC_FLOAT32, 4, shape, NULL, picture};
  OcOutput output = {0};

  int status = 1;
  if (oc_run(context, &input, 1, &output, 1) != OC_OK) {
    fprintf(stderr, "%s\n", oc_message(context));
  } else if (save_bmp(argv[1], &output.tensor) != 0) {
    perror(argv[1]);
  } else {
    printf("upscaled %dx%d to %dx%d: %s\n", WIDTH, HEIGHT,
           (int)output.tensor.shape[3], (int)output.tensor.shape[2], argv[1]);
    status = 0;
  }
  oc_destroy(context);
  return status;
}

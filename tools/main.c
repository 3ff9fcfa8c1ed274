// Each tool is this file, with OC_MAIN set to its function in the compiler's
// library.

int OC_MAIN(int argc, char **argv);

int main(int argc, char **argv) { return OC_MAIN(argc, argv); }

#include "cli/program.h"

int main(int argc, char** argv) { return suitei::cli::run_suitei(argc, argv); }

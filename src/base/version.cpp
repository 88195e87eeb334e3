#include "suitei/version.h"

namespace suitei {

std::string_view version() { return SUITEI_VERSION; }

}  // namespace suitei

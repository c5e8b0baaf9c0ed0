#pragma once

#include <string>

namespace rooflined {

class Desk;

std::string RenderSessionSeries(Desk& desk);

}  // namespace rooflined

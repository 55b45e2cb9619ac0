#pragma once

#include "cli/error_survey.h"

namespace ptxrun::cli {

/// An SVG of the largest and mean error against the last operand: in ulps and, if `absolute`, also as absolute error.
std::string plot_errors(const SurveyPlan& plan, const Survey& survey, std::string_view subtitle, bool absolute);

}  // namespace ptxrun::cli

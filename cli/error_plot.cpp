#include "cli/error_plot.h"

#include <fmt/format.h>

#include <algorithm>

namespace ptxrun::cli {
namespace {

constexpr double kWidth = 780;
constexpr double kLeft = 90;
constexpr double kPanelWidth = 640;
constexpr double kPanelHeight = 240;
constexpr double kFirstTop = 96;
constexpr double kPanelPitch = kPanelHeight + 80;
constexpr std::string_view kLargestColor = "#9ecae1";
constexpr std::string_view kMeanColor = "#08519c";
constexpr std::string_view kWorstColor = "#d62728";

std::string text_at(double x, double y, std::string_view anchor, std::string_view text, std::string_view style = "") {
  return fmt::format("<text x='{:.1f}' y='{:.1f}' text-anchor='{}' {}>{}</text>\n", x, y, anchor, style, text);
}

/// The vertical axis. It starts at zero, unless a few errors would dwarf the rest.
class Scale {
 public:
  Scale(double typical, double most) : is_logarithmic_(most > 64 * typical) {
    if (is_logarithmic_) {
      first_ = std::ceil(std::log10(typical)) - 2;
      step_ = std::ceil((std::log10(most) - first_) / 6);
    } else if (most > 0) {
      const double decade = std::pow(10, std::floor(std::log10(most / 5)));
      step_ = decade * (most <= 10 * decade ? 2 : most <= 25 * decade ? 5 : 10);
    }
    steps_ = std::max(1, static_cast<int>(std::ceil(steps_to(most))));
  }

  int steps() const { return steps_; }
  double tick(int step) const { return is_logarithmic_ ? std::pow(10, first_ + step * step_) : step * step_; }
  /// From 0 to 1.
  double height_of(double value) const { return std::clamp(steps_to(value) / steps_, 0.0, 1.0); }

 private:
  double steps_to(double value) const { return ((is_logarithmic_ ? std::log10(value) : value) - first_) / step_; }

  bool is_logarithmic_;
  double first_ = 0;
  double step_ = 1;
  int steps_ = 1;
};

struct Panel {
  std::string_view title;
  double Bin::* most;
  double Bin::* total;
  const Sample* worst;
  double Sample::* error;
  double top;
};

Scale scale_for(const Survey& survey, const Panel& panel) {
  std::vector<double> peaks;
  for (const Bin& bin : survey.bins) {
    if (bin.*panel.most > 0) peaks.push_back(bin.*panel.most);
  }
  std::ranges::sort(peaks);
  return peaks.empty() ? Scale(0, 0) : Scale(peaks[peaks.size() / 2], peaks.back());
}

std::string draw_axes(const SurveyPlan& plan, const Scale& scale, double bottom) {
  std::string svg;
  for (int step = 0; step <= scale.steps(); ++step) {
    const double y = bottom - kPanelHeight * step / scale.steps();
    svg += fmt::format("<path d='M{} {:.1f}h{}' stroke='black' stroke-opacity='{}'/>\n", kLeft, y, kPanelWidth,
                       step == 0 ? 1 : 0.15);
    svg += text_at(kLeft - 8, y + 4, "end", fmt::format("{:.3g}", scale.tick(step)));
  }
  const Range& range = plan.ranges.back();
  const double span = value_of(plan.format, range.high()) - value_of(plan.format, range.low());
  // Enough digits to tell the labels of a narrow range apart.
  const double narrowness = span > 0 ? std::fabs(value_of(plan.format, range.high())) / span : 1;
  const int digits = 3 + static_cast<int>(std::log10(std::max(narrowness, 1.0)));
  for (uint64_t quarter = 0; quarter <= 4; ++quarter) {
    const uint64_t bits = quarter == 4 ? range.high() : range.at_position(quarter << 62);
    const double x = kLeft + kPanelWidth * range.position_of(bits);
    svg += fmt::format("<path d='M{:.1f} {}v5' stroke='black'/>\n", x, bottom);
    svg += text_at(x, bottom + 19, "middle", fmt::format("{:.{}g}", value_of(plan.format, bits), digits));
  }
  return svg + text_at(kLeft + kPanelWidth / 2, bottom + 38, "middle",
                       fmt::format("{}{}", plan.ranges.size() == 2 ? "divisor b" : "a",
                                   range.is_linear() ? "" : ", with each power of two equally wide"));
}

std::string draw_panel(const SurveyPlan& plan, const Survey& survey, const Panel& panel) {
  const Scale scale = scale_for(survey, panel);
  const double bottom = panel.top + kPanelHeight;
  const double bin_width = kPanelWidth / static_cast<double>(survey.bins.size());
  const auto y_of = [&](double value) { return bottom - kPanelHeight * scale.height_of(value); };
  std::string bars;
  std::string means;
  for (size_t i = 0; i < survey.bins.size(); ++i) {
    const Bin& bin = survey.bins[i];
    if (bin.count == 0) continue;
    const double x = kLeft + bin_width * (static_cast<double>(i) + 0.5);
    bars += fmt::format("M{} {}V{:.1f}", x, bottom, y_of(bin.*panel.most));
    means += fmt::format("{},{:.1f} ", x, y_of(bin.*panel.total / static_cast<double>(bin.count)));
  }
  const double worst_x =
      kLeft + kPanelWidth * plan.ranges.back().position_of(panel.worst->operands[plan.ranges.size() - 1]);
  return text_at(kLeft, panel.top - 12, "start", panel.title, "font-weight='bold'") +
         fmt::format("<path d='{}' stroke='{}' stroke-width='{}' shape-rendering='crispEdges'/>\n", bars, kLargestColor,
                     bin_width) +
         draw_axes(plan, scale, bottom) +
         fmt::format("<polyline points='{}' fill='none' stroke='{}' stroke-width='1.5'/>\n", means, kMeanColor) +
         fmt::format("<circle cx='{:.1f}' cy='{:.1f}' r='4' fill='{}'/>\n", worst_x, y_of(panel.worst->*panel.error),
                     kWorstColor);
}

std::string draw_legend() {
  std::string svg;
  double x = kLeft + kPanelWidth - 220;
  for (const auto& [color, label] :
       {std::pair(kLargestColor, "largest"), {kMeanColor, "mean"}, {kWorstColor, "worst"}}) {
    svg += fmt::format("<rect x='{}' y='{}' width='10' height='10' fill='{}'/>\n", x, kFirstTop - 21, color);
    svg += text_at(x + 15, kFirstTop - 12, "start", label);
    x += 80;
  }
  return svg;
}

}  // namespace

std::string plot_errors(const SurveyPlan& plan, const Survey& survey, std::string_view subtitle, bool absolute) {
  std::string svg = fmt::format(
      "<svg xmlns='http://www.w3.org/2000/svg' width='{0}' height='{1}' viewBox='0 0 {0} {1}' "
      "font-family='sans-serif' font-size='12'>\n<rect width='100%' height='100%' fill='white'/>\n",
      kWidth, kFirstTop + kPanelPitch * (absolute ? 2 : 1) - 24);
  svg += text_at(kLeft, 30, "start", plan.instruction, "font-size='18' font-weight='bold'");
  svg += text_at(kLeft, 50, "start", subtitle, "fill='#555'");
  svg += draw_legend();
  svg += draw_panel(plan, survey,
                    {"Error in ulps, from the exact result", &Bin::most_ulps, &Bin::total_ulps, &survey.worst,
                     &Sample::exact_ulps, kFirstTop});
  if (absolute) {
    svg += draw_panel(plan, survey,
                      {"Absolute error", &Bin::most_absolute, &Bin::total_absolute, &survey.worst_absolute,
                       &Sample::absolute, kFirstTop + kPanelPitch});
  }
  return svg + "</svg>\n";
}

}  // namespace ptxrun::cli

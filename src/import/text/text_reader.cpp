#include "import/text/text_reader.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "base/text.hpp"
#include "base/units.hpp"
#include "import/json/json_document.hpp"
#include "import/text/profiler_report.hpp"
#include "import/text/prose.hpp"
#include "import/text/stated_times.hpp"

namespace trainpace::inline importing {
namespace {

constexpr std::size_t kLongestRemark = 3000;

// Undoes the escaping and substitution of characters by browsers, forums and notebook files.
std::string_view unescaped(std::string_view text, std::string& storage) {
  static constexpr auto kEscapes =
      std::to_array<std::pair<std::string_view, std::string_view>>({{"&lt;", "<"},
                                                                    {"&gt;", ">"},
                                                                    {"&quot;", "\""},
                                                                    {"&#39;", "'"},
                                                                    {"&nbsp;", " "},
                                                                    {"&amp;", "&"},
                                                                    {"\xc2\xa0", " "},
                                                                    {"\xe2\x80\x87", " "},
                                                                    {"\xe2\x80\x9c", "\""},
                                                                    {"\xe2\x80\x9d", "\""},
                                                                    {"\xe2\x80\x98", "'"},
                                                                    {"\xe2\x80\x99", "'"},
                                                                    {"\xef\xbb\xbf", ""},
                                                                    {"\xe2\x88\x92", "-"},
                                                                    {"\xef\xbc\x9a", ": "},
                                                                    {"```", ""},
                                                                    {"\\_", "_"}});
  static const Pattern kHasEscape =
      compile_pattern(R"(&[#\w]+;|\xc2\xa0|\xe2\x80[\x87\x98-\x9d]|\xe2\x88|\xef|```|\\_|\^\[\[|\[\d\d?m)");
  // Colour codes whose escape character was lost or written out.
  static const Pattern kColour =
      compile_pattern(R"((?:\^\[|\xef\xbf\xbd|\xe2\x86\x90|\xe2\x90\x9b)?\[(?:\d\d?;)*\d\d?m([^ ]|$| \D))");
  if (!contains_match(text, kHasEscape)) return text;
  storage = text;
  for (const auto& [escape, meaning] : kEscapes) {
    for (std::size_t at = storage.find(escape); at != std::string::npos;
         at = storage.find(escape, at + meaning.size()))
      storage.replace(at, escape.size(), meaning);
  }
  while (replace_all(storage, kColour, R"(\1)")) {
  }
  return storage;
}

// The line without blanks and bar characters, and with each run of digits as one '0'.
std::string shape_of(std::string_view text) {
  std::string shape;
  for (const char letter : text) {
    if (letter <= ' ' || letter > '~' || letter == '#' || letter == '-' ||
        (is_digit(letter) && shape.ends_with('0')))
      continue;
    shape += is_digit(letter) ? '0' : letter;
  }
  return shape;
}

std::size_t trailing_digits(std::string_view text) {
  return text.size() - (text.find_last_not_of("0123456789") + 1);
}

bool is_row_of_cells(std::string_view text) {
  static const Pattern kDateThenCell = compile_pattern(R"(^[> ]*\d[\d/.-]+ [\d:.,]+[,;\t])");
  return contains_match(text, kDateThenCell);
}

bool is_heading_or_figures(const PrefixedLine& line, const LogLine& read) {
  static const Pattern kRuled = compile_pattern(R"(^ *[-=*#]{3})");
  if (read.progress)
    return read.progress->total || line.time || contains_match(line.text, kRuled) ||
           line.text.find_first_of(":=") == std::string_view::npos;
  return read.has_measures() || read.figures[Field::gpu_memory] || read.figures[Field::host_memory];
}

bool may_matter(std::string_view text) {
  static const Pattern kTelling = compile_pattern(R"((?i)loss|\bnan\b|error|warn|it/s|s/it)");
  return contains_match(text, kTelling) || !message_kinds_of_line(text).empty();
}

// If the match is far into a long line, the quotation begins at the match.
std::string_view quotation_of(std::string_view text, std::string_view match) {
  constexpr std::size_t kLead = 70;
  const std::size_t start = start_of(match, text);
  const std::size_t word = start > kLead ? text.find_last_of(" ]", start) + 1 : 0;
  return text.substr(word + kLead < start ? start : word);
}

}  // namespace

TextReader::TextReader(const std::string& name, Log& log, Statements& statements, Position& position)
    : name_(name),
      log_(&log),
      statements_(&statements),
      position_(&position),
      lines_([this](const ConsoleLine& line) { is_at_end_ ? on_line(line) : skimmer_.take(line); },
             kLongestLine),
      skimmer_(
          [this](const ConsoleLine& line, const SkippedLines& skipped) { return on_sample(line, skipped); },
          may_matter),
      commands_(statements),
      table_(std::string(file_name(name).substr(0, file_name(name).rfind('.')))),
      nvidia_smi_(statements) {}

void TextReader::feed(std::string_view bytes) { lines_.feed(bytes, 0); }

void TextReader::finish() {
  skimmer_.flush();
  is_at_end_ = true;
  lines_.finish();
  if (const auto block = blocks_.finish()) log_->add(*block, *position_, LineForm::row);
  commands_.finish();
  templates_.add_best_counter(*log_);
  read_own_words();
  if (table_.misfit_rows() > 0) {
    statements_->add_note(
        fmt::format("In {}, {} had more cells than the header, and could not be read. If commas are its "
                    "decimal marks, save it with semicolons between the cells.",
                    name_, say_count(table_.misfit_rows(), "row")));
  }
}

// A long log has sentences too, but nobody in it speaks of themselves or asks anything.
void TextReader::read_own_words() {
  static const Pattern kVoice = compile_pattern(R"(\b(?:I|[Mm]y|[Ww]e)\b|\w\?|\xe6\x88\x91|\xef\xbc\x9f)");
  constexpr std::int64_t kLongLog = 300;
  const bool is_only_a_log = lines_read_ > kLongLog && std::ranges::none_of(own_words_, [](const auto& line) {
                               return contains_match(line.second, kVoice);
                             });
  if (is_only_a_log) return;
  for (const auto& [position, text] : own_words_) read_remarks(text, position, *statements_);
}

// A last line without a line end is truncated if it matches only the start of a recent progress line.
bool TextReader::is_cut_short(std::string_view text) const {
  const std::string shape = shape_of(text);
  bool is_beginning = false;
  for (const std::string& earlier : recent_) {
    const std::string whole = shape_of(earlier);
    const bool ends_in_count = shape.ends_with('0') && !shape.ends_with(".0");
    if (whole == shape && !(ends_in_count && trailing_digits(text) < trailing_digits(earlier))) return false;
    is_beginning |= whole.starts_with(shape);
  }
  return is_beginning;
}

LineUse TextReader::on_sample(const ConsoleLine& line, const SkippedLines& skipped) {
  const std::int64_t passes = log_->passes_begun();
  const std::int64_t lines = lines_read_ += skipped.count;
  const std::int64_t rows = rows_;
  *position_ += skipped.count;
  log_->note_skipped(skipped.count, *position_);
  use_ = LineUse::special;
  const Position first = *position_;
  skipped_ = &skipped;
  on_line(line);
  skipped_ = nullptr;
  if (rows_ == rows + 1) rows_ += skipped.count;
  log_->note_skipped(0, *position_);
  const bool has_started = !log_->starts().empty() && log_->starts().back() > first;
  return lines_read_ == lines + 1 && log_->passes_begun() == passes && !has_started ? use_ : LineUse::special;
}

// Splits a line into a bar's frames. Some log collectors escape the carriage returns between them, and
// pasting may turn those into spaces.
void TextReader::on_line(const ConsoleLine& line) {
  static const Pattern kBetweenFrames =
      compile_pattern(R"((\^M|#015|\\r)|\]( +)(?:[^\[\]]{0,120}: +)?\d+%\|)");
  std::size_t first = 0;
  for (const Groups& groups : line.text.find("%|") == std::string_view::npos
                                  ? std::vector<Groups>()
                                  : search_all(line.text, kBetweenFrames)) {
    const std::string_view mark = groups[groups[1].empty() ? 2 : 1];
    on_frame({.text = line.text.substr(first, start_of(mark, line.text) - first)});
    first = end_of(mark, line.text);
  }
  on_frame({.text = line.text.substr(first), .indent = line.indent});
  if (line.text.size() >= kLongestLine - line.indent)
    statements_->add_note(fmt::format("In {}, only the first {} of each longer line was read.", name_,
                                      say_bytes(kLongestLine)));
}

void TextReader::on_frame(const ConsoleLine& line) {
  std::string storage;
  const std::string_view text = unescaped(line.text, storage);
  PrefixedLine prefixed = without_prefix(text);
  // In a table, a date at the start of a row is its first cell.
  if (prefixed.time &&
      (table_.starts_with_time() || (nvidia_smi_.starts_with_time() && is_row_of_cells(text))))
    prefixed = {.text = text.substr(std::min(text.find_first_not_of("> "), text.size()))};
  // This is how Python prints a duration.
  static const Pattern kDuration = compile_pattern(R"(^\d:\d\d:\d\d(?:\.\d{6})?$)");
  if (prefixed.time && contains_match(text, kDuration)) prefixed = {.text = text};
  // A message that begins with a line break leaves its timestamp on the line above.
  const auto time_above =
      std::exchange(time_above_, trimmed(prefixed.text).empty() ? prefixed.time : std::nullopt);
  if (!prefixed.time) prefixed.time = time_above;
  if (trimmed(prefixed.text).empty() || (is_at_end_ && is_cut_short(trimmed(prefixed.text)))) return;
  const std::size_t indent =
      prefixed.text.data() == text.data() ? line.indent : prefixed.text.find_first_not_of(" \t");
  if (own_verdict_.take(prefixed, indent)) return;
  ++*position_;
  ++lines_read_;
  // A trainer in a list of installed packages is not necessarily in use.
  static const Pattern kPackage =
      compile_pattern(R"(^(?:\[\w+\] )?[\w.-]+(?:==| +)\d+\.\d+[\w.+]*(?: +\S+){0,2}$)");
  if (const Trainer* shown = trainer_shown_by(text); shown != nullptr && !contains_match(text, kPackage))
    statements_->add_trainer(shown, *position_);
  read_messages(prefixed);
  // Task Manager and `pip show` put each value on the line below its label.
  static const Pattern kLabel = compile_pattern(
      R"((?i)^(?:Utili[sz]ation|(?:Dedicated |Shared )GPU memory(?: usage)?|GPU Temperature|Name: \S+)$)");
  if (!label_.empty())
    read_phrases(label_ + " " + std::string(trimmed(prefixed.text)), *position_, false, *statements_);
  label_ = contains_match(trimmed(prefixed.text), kLabel) ? trimmed(prefixed.text) : "";
  read(prefixed, indent);
}

void TextReader::note_message(const MessageKind& kind) {
  if (!kind.is_phrase) last_known_message_ = *position_;
  if (kind.id == "evaluation-starts") evaluation_banner_ends_ = *position_ + 3;
  if (kind.id == "run-finished") log_->note_finish(*position_);
  if (kind.id == "run-starts" || (kind.id == "exception" && previous_.find("warn") == std::string::npos))
    log_->note_start(*position_);
}

void TextReader::read_messages(const PrefixedLine& line) {
  static const Pattern kWarning = compile_pattern("(?i)warn");
  const std::string_view text = trimmed(line.text);
  for (const MessageKind* kind : message_kinds_of_line(text)) {
    if (is_comment(text) && !kind->is_phrase) continue;
    const std::string_view match = search(text, kind->pattern).value().front();
    const Speaker speaker = speaker_of(text.substr(0, start_of(match, text)));
    if (speaker == Speaker::denial && kind->harmless.empty() && (!kind->is_phrase || kind->rule)) continue;
    if (kind->is_last_resort && speaker != Speaker::program) continue;
    if (kind->id == "warns-of-speed" && !line.is_logged && !contains_match(text, kWarning)) continue;
    const bool is_only_mentioned = kind->is_phrase || speaker == Speaker::person ||
                                   (previous_.starts_with("if ") && previous_.ends_with(':'));
    statements_->add_message(kind->id, quotation_of(text, match), *position_,
                             is_only_mentioned ? Origin::mentioned : Origin::printed);
    if (!is_only_mentioned || kind->is_phrase) note_message(*kind);
  }
}

// trainer_state.json has each of its rows on several lines, and may be pasted in part.
bool TextReader::joins_object(std::string_view text) {
  constexpr std::size_t kLongestObject = 8192;
  if (text == "{") {
    object_ = "{";
  } else if (object_ && text.starts_with('}')) {
    read_json_document(*std::exchange(object_, std::nullopt) + "}",
                       {.on_setting = [](const NamedValue&) {},
                        .on_row = [&](const LogLine& row) { log_->add(row, *position_, LineForm::row); }});
    rows_ = lines_read_;
  } else if (object_ && text.starts_with('"') && text.find_first_of("{[") == std::string_view::npos &&
             object_->size() < kLongestObject) {
    *object_ += text;
  } else {
    object_.reset();
  }
  return object_.has_value();
}

bool TextReader::read_progress(const PrefixedLine& prefixed, const LogLine& line, bool is_prose) {
  // Each rank prints the same progress, a little earlier or later.
  if (line.progress && prefixed.rank && !rank_) rank_ = prefixed.rank;
  use_ = is_prose ? LineUse::special : LineUse::progress;
  if (prefixed.rank && rank_ && prefixed.rank != rank_) return true;
  if (line.has_doubtful_comma && !is_prose)
    statements_->add_note(
        fmt::format("In {}, a comma before three digits, as in \"1,234\", was read as a decimal mark in "
                    "losses and seconds, and as thousands in counts and milliseconds.",
                    name_));
  const bool goes_on = log_->add(line, *position_, is_prose ? LineForm::sentence : LineForm::output);
  if (!is_prose) recent_.at(next_recent_++ % recent_.size()) = trimmed(prefixed.text);
  return goes_on;
}

bool TextReader::read_blocks(std::string_view text, bool is_prose) {
  if (nvidia_smi_.take(text, *position_) || (!is_prose && table_.take_header(text))) return true;
  if (auto profiled = profiled_phase_in(text)) {
    profiled->position = *position_;
    if (profiled->phase != Phase::other) log_->add(*profiled);
    return true;
  }
  return false;
}

// Returns whether the line is nothing but settings.
bool TextReader::read_settings(std::string_view text, std::size_t indent, bool is_prose) {
  if (is_prose && speaker_of(text) == Speaker::denial) return false;
  const CommandReader::Kind command = commands_.take(text, *position_);
  if (command == CommandReader::Kind::launch && !is_prose) log_->note_start(*position_);
  if (command != CommandReader::Kind::none) return !is_prose;
  const ConfigLine config = config_.take(text, indent);
  if (config.is_banner && *position_ < evaluation_banner_ends_) return true;
  Origin origin = config.is_banner ? Origin::printed : Origin::declared;
  if (is_prose)
    origin =
        config.is_banner && text.find(" = ") != std::string_view::npos ? Origin::printed : Origin::mentioned;
  bool has_settings = false;
  for (const NamedValue& named : config.values) {
    const auto found = interpret_setting(canonical_setting(named));
    const bool may_be_counter = found && found->is_weak && found->setting == Setting::epochs;
    if (!may_be_counter || !(is_prose || log_->is_training()))
      statements_->add_setting(named, *position_, origin);
    has_settings |= found && !may_be_counter;
  }
  return !is_prose && has_settings;
}

void TextReader::read_figures(const PrefixedLine& line, bool states_paces) {
  const std::string_view text = trimmed(line.text);
  if (is_comment(text)) return;
  read_phrases(text, *position_, line.is_logged, *statements_);
  if (const std::string gpu = read_gpu_names(text, *position_, line.is_logged, *statements_); !gpu.empty()) {
    if (!gpu_.empty() && gpu != gpu_) log_->note_other_gpu(*position_);
    gpu_ = gpu;
  }
  if (!states_paces) return;
  for (StatedPace& pace : paces_stated_in(text))
    statements_->paces.add(*position_, Origin::mentioned, std::move(pace));
}

// Spawned loader workers import the script again, and each prints what it printed at the start.
void TextReader::note_repeats(std::string_view text) {
  constexpr std::size_t kShortest = 12;
  repeats_ = text == previous_ && text.size() >= kShortest && std::ranges::count_if(text, is_letter) > 6
                 ? repeats_ + 1
                 : 0;
  if (repeats_ == 1 && log_->is_training())
    statements_->add_message("repeated-line", text, *position_, Origin::printed);
  previous_ = text.substr(0, 300);
}

// A bug report's form asks what should have happened, which is not what did.
void TextReader::note_section(std::string_view text) {
  static const Pattern kHeading = compile_pattern(R"(^#{2,4} |^\*\*[^*]+\*\*$)");
  static const Pattern kWishes = compile_pattern("(?i)expected (?:behaviou?r|result)");
  if (contains_match(text, kHeading)) is_of_wishes_ = contains_match(text, kWishes);
}

bool TextReader::may_hold_remarks(const PrefixedLine& line, const LogLine& read, bool is_prose) const {
  // Far into a log, sentences are the model's samples. The limit also keeps a long text cheap.
  constexpr std::int64_t kShortText = 60;
  const bool is_near_the_top = lines_read_ <= (log_->counters().empty() ? 10 : 3) * kShortText;
  const bool may_be_words =
      is_prose || (!read.has_measures() && (!log_->is_training() || lines_read_ <= kShortText));
  return is_near_the_top && may_be_words && (is_prose || *position_ != last_known_message_) &&
         !line.is_logged && !line.time && may_be_a_persons(trimmed(line.text));
}

void TextReader::read_other_line(const PrefixedLine& line, const LogLine& read, std::size_t indent,
                                 LineKind kind) {
  const auto [is_prose, is_progress, is_bare_epoch] = kind;
  const std::string_view text = trimmed(line.text);
  if (!is_progress) note_repeats(text);
  // An error further down may repeat a secret that this line gives away.
  static const Pattern kMayNameSecret = compile_pattern("(?i)token|key|pass|pw|secret|cred|auth");
  if (contains_match(text, kMayNameSecret)) statements_->secrets.learn_from(text);
  note_section(text);
  if (!is_of_wishes_ && may_hold_remarks(line, read, is_prose))
    own_words_.emplace_back(*position_, text.substr(0, kLongestRemark));
  if (read_blocks(text, is_prose)) return;
  const bool is_settings = read_settings(text, indent, is_prose);
  if (is_prose) log_->note_prose(*position_);
  const bool is_output =
      !is_progress && !is_bare_epoch && !is_prose && !is_settings && is_heading_or_figures(line, read);
  // A rate on a line by itself was stated by a person, unless a logger wrote it.
  const bool is_stated_rate = !line.is_logged && !read.loss() && !read.progress &&
                              !paces_stated_in(text).empty() && !log_->is_training();
  if (is_output && !is_stated_rate) read_progress(line, read, false);
  if (!is_prose && !is_settings && !is_output) log_->add_named_timers(read, *position_);
  // A table that comes between those of the training is a validation's.
  if (!is_progress && !is_prose && !(rows_ > 1 && table_.follows_another_header()))
    templates_.take(line, *position_);
  read_figures(line, is_prose || is_stated_rate);
  if (!is_output && !is_progress && !is_bare_epoch && !object_) {
    // Without a counter, any column of numbers may turn out to be the steps.
    const bool has_figures = read.has_measures() || !read.named_timers.empty() || log_->counters().empty();
    use_ = has_figures ? LineUse::progress : LineUse::chatter;
  }
}

void TextReader::read(const PrefixedLine& line, std::size_t indent) {
  const std::string_view text = trimmed(line.text);
  if (auto row = table_.take_row(text)) {
    if (!row->time) row->time = line.time;
    if (skipped_ != nullptr) skipped_->average_timers(*row);
    ++rows_;
    use_ = LineUse::progress;
    recent_.at(next_recent_++ % recent_.size()) = text;
    log_->add(*row, *position_, LineForm::row);
    return;
  }
  const FigureBlocks::Taken block = blocks_.take(line);
  if (block.ended) log_->add(*block.ended, *position_, LineForm::row);
  if (block.is_part) {
    read_settings(text, indent, false);
    read_figures(line, false);
    return;
  }
  LogLine read = joins_object(text) ? LogLine{} : read_log_line(line);
  if (skipped_ != nullptr) skipped_->average_timers(read);
  const bool is_bar = read.progress && read.progress->kind == CounterKind::bar;
  if (line.time) log_->note_timed_line(text, *line.time, *position_);
  if (const auto tokens = read.figures.value(Field::tokens_per_step)) log_->note_tokens_per_step(*tokens);
  static const Pattern kPythonWarning = compile_pattern(R"(\.py:\d+: \w*Warning: )");
  const bool is_prose = !is_bar && !(read.progress && read.progress->is_sure) && !line.is_logged &&
                        is_sentence(text) && !contains_match(text, kPythonWarning);
  // A config may have a "batch", an "lr" and an "epoch" too, but no loss and no time.
  const bool is_progress = read.progress && (is_bar || read.has_measures());
  // "epoch: 3" is a setting, unless it continues a counter.
  static const Pattern kBareEpoch = compile_pattern(R"((?i)^\W*epoch\W*\d+\W*$)");
  const bool is_bare_epoch =
      read.progress && read.progress->counts_epochs && contains_match(text, kBareEpoch);
  if ((is_progress || is_bare_epoch) && read_progress(line, read, is_prose)) return;
  if (is_progress && !is_prose) {
    // A counter's first line may also hold a setting, a reading or a person's words.
    if (!is_bar) read_settings(text, indent, true);
    read_phrases(text, *position_, true, *statements_);
    return;
  }
  read_other_line(line, read, indent,
                  {.is_prose = is_prose, .is_progress = is_progress, .is_bare_epoch = is_bare_epoch});
}

}  // namespace trainpace::inline importing

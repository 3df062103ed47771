#include <fmt/core.h>

#include <span>

#include "platform/system.hpp"
#include "record/recording_file.hpp"
#include "record/schema.hpp"

namespace trainpace {
namespace {

namespace fs = std::filesystem;

template <typename Row>
std::string create_statements(const char* table, bool is_child = false) {
  std::string sql =
      fmt::format("CREATE TABLE {} (id INTEGER PRIMARY KEY{}", table, is_child ? ", owner" : "");
  const Row blank{};
  visit_columns(blank, [&](const char* name, const auto&) { sql += fmt::format(", \"{}\"", name); });
  sql += ");";
  visit_children<Row>([&]<typename Child>(const char* name, std::vector<Child> Row::*) {
    sql += create_statements<Child>(name, true);
  });
  return sql;
}

// The first parameter is the row's id, or for a child, its owner's.
template <typename Row>
Statement prepare_insert(Database& database, const char* table, bool is_child) {
  std::string sql = fmt::format("INSERT INTO {} VALUES ({}?", table, is_child ? "NULL, " : "");
  const Row blank{};
  visit_columns(blank, [&](const char*, const auto&) { sql += ", ?"; });
  return database.prepare(sql + ")");
}

template <typename Row>
void insert(Statement& statement, std::size_t key, const Row& row) {
  int index = 0;
  statement.bind(index++, key);
  visit_columns(row, [&](const char*, const auto& value) { statement.bind(index++, value); });
  statement.next_row();
}

template <typename Row>
void replace_rows(Database& database, const char* table, std::size_t first_id, std::span<const Row> rows) {
  if (first_id == 0) database.execute(fmt::format("DELETE FROM {}", table));
  if (first_id > 0 && rows.empty()) return;
  Statement statement = prepare_insert<Row>(database, table, false);
  for (std::size_t index = 0; index < rows.size(); ++index) insert(statement, first_id + index, rows[index]);

  visit_children<Row>([&]<typename Child>(const char* name, std::vector<Child> Row::* children) {
    if (first_id == 0) database.execute(fmt::format("DELETE FROM {}", name));
    Statement child_statement = prepare_insert<Child>(database, name, true);
    for (std::size_t index = 0; index < rows.size(); ++index) {
      for (const Child& child : rows[index].*children) insert(child_statement, first_id + index, child);
    }
  });
}

void add_tables(const fs::path& path, Database::Access access, const RunHeader& header) {
  // WAL needs shared memory, which network folders lack; so the default rollback journal stays.
  std::string sql = fmt::format("BEGIN; PRAGMA application_id = {}; PRAGMA user_version = {};",
                                kApplicationId, kFormatVersion);
  sql += create_statements<RunHeader>("header");
  visit_tables([&]<typename Row>(const char* name, TableGrowth, std::vector<Row> Recording::*) {
    sql += create_statements<Row>(name);
  });
  Database database(path, access);
  database.execute(sql);
  replace_rows(database, "header", 0, std::span(&header, 1));
  database.execute("COMMIT");
}

// Returns how its folder lets it be written.
Database::Access write_draft(const fs::path& draft, const RunHeader& header) {
  fs::remove(draft);
  create_private_file(draft);
  try {
    add_tables(draft, Database::Access::write, header);
    return Database::Access::write;
  } catch (const DatabaseError& error) {
    if (!error.lacks_locks()) throw;
    add_tables(draft, Database::Access::write_without_locks, header);
    return Database::Access::write_without_locks;
  }
}

void move_aside(const fs::path& path) {
  if (fs::is_regular_file(path)) {
    const fs::path journal = path.string() + "-journal";
    fs::remove(path.string() + ".old-journal");
    if (fs::exists(journal)) fs::rename(journal, path.string() + ".old-journal");
    if (fs::is_empty(path)) {
      fs::remove(path);
    } else {
      fs::rename(path, path.string() + ".old");
    }
  }
  if (fs::exists(path)) throw std::runtime_error("it is not a regular file");
}

}  // namespace

Changes ChangeTracker::take(const Recording& recording) {
  Changes changes;
  changes.rows.header = recording.header;
  visit_tables([&](const char* name, TableGrowth growth, auto member) {
    const auto& rows = recording.*member;
    const bool whole = growth == TableGrowth::rewritten ||
                       (growth == TableGrowth::replaced && recording.set_up != saved_set_up_) ||
                       (growth == TableGrowth::thinned && thinned_);
    const std::size_t first = whole ? 0 : saved_rows_[name];
    (changes.rows.*member).assign(rows.begin() + static_cast<std::ptrdiff_t>(first), rows.end());
    changes.first_ids[name] = first;
    saved_rows_[name] = rows.size();
  });
  thinned_ = false;
  saved_set_up_ = recording.set_up;
  return changes;
}

// It gets its name only once it can be read, so that a kill at any moment leaves no broken recording.
Database create_recording_file(const fs::path& path, const RunHeader& header) {
  if (path.has_parent_path()) fs::create_directories(path.parent_path());
  const fs::path draft = fmt::format("{}.{}{}", path.string(), own_process_id(), kDraftExtension);
  try {
    const Database::Access access = write_draft(draft, header);
    move_aside(path);
    fs::rename(draft, path);
    return {path, access};
  } catch (const std::exception&) {
    std::error_code ignored;
    fs::remove(draft, ignored);
    throw;
  }
}

void save_changes(Database& database, const Changes& changes) {
  try {
    database.execute("BEGIN IMMEDIATE");
    replace_rows(database, "header", 0, std::span(&changes.rows.header, 1));
    visit_tables([&](const char* name, TableGrowth, auto member) {
      replace_rows(database, name, changes.first_ids.at(name), std::span(changes.rows.*member));
    });
    database.execute("COMMIT");
  } catch (const DatabaseError&) {
    database.roll_back();
    throw;
  }
}

}  // namespace trainpace

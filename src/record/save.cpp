#include <fmt/core.h>

#include <span>

#include "platform/system.hpp"
#include "record/recording_file.hpp"
#include "record/schema.hpp"

namespace trainpace::inline record {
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

// The first parameter is the row's id, or in a child table, the id of the parent row.
template <typename Row>
Statement prepare_insert(Database& database, const char* table, bool is_child) {
  std::string sql = fmt::format("INSERT INTO {} VALUES ({}?", table, is_child ? "NULL, " : "");
  const Row blank{};
  visit_columns(blank, [&](const char*, const auto&) { sql += ", ?"; });
  return {database, sql + ")"};
}

template <typename Row>
void insert(Statement& statement, std::size_t key, const Row& row) {
  int index = 1;
  bind_value(statement, index++, key);
  visit_columns(row, [&](const char*, const auto& value) { bind_value(statement, index++, value); });
  statement.exec();
  statement.reset();
}

template <typename Row>
void replace_rows(Database& database, const char* table, std::size_t first_id, std::span<const Row> rows) {
  if (first_id == 0) database.exec(fmt::format("DELETE FROM {}", table));
  Statement statement = prepare_insert<Row>(database, table, false);
  for (std::size_t index = 0; index < rows.size(); ++index) insert(statement, first_id + index, rows[index]);

  visit_children<Row>([&]<typename Child>(const char* name, std::vector<Child> Row::* children) {
    if (first_id == 0) database.exec(fmt::format("DELETE FROM {}", name));
    Statement child_statement = prepare_insert<Child>(database, name, true);
    for (std::size_t index = 0; index < rows.size(); ++index) {
      for (const Child& child : rows[index].*children) insert(child_statement, first_id + index, child);
    }
  });
}

void add_tables(const fs::path& path, Access access, const RunHeader& header) {
  // WAL needs shared memory, which network folders lack; so the default rollback journal stays.
  std::string sql = fmt::format("BEGIN; PRAGMA application_id = {}; PRAGMA user_version = {};",
                                kApplicationId, kFormatVersion);
  sql += create_statements<RunHeader>("header");
  visit_tables([&]<typename Row>(const char* name, TableGrowth, std::vector<Row> Recording::*) {
    sql += create_statements<Row>(name);
  });
  Database database = open_database(path, access);
  database.exec(sql);
  replace_rows(database, "header", 0, std::span(&header, 1));
  database.exec("COMMIT");
}

// Returns the access mode that works there, since some file systems have no locks.
Access write_draft(const fs::path& draft, const RunHeader& header) {
  fs::remove(draft);
  create_private_file(draft);
  try {
    add_tables(draft, Access::write, header);
    return Access::write;
  } catch (const SQLite::Exception& error) {
    if (!lacks_locks(error)) throw;
    add_tables(draft, Access::write_without_locks, header);
    return Access::write_without_locks;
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
    const bool whole = growth == TableGrowth::rewritten ? rows != saved_.*member
                                                        : growth == TableGrowth::thinned && thinned_;
    if (!whole && rows.size() == saved_rows_[name]) return;
    if (growth == TableGrowth::rewritten) saved_.*member = rows;
    const std::size_t first = whole ? 0 : saved_rows_[name];
    (changes.rows.*member).assign(rows.begin() + static_cast<std::ptrdiff_t>(first), rows.end());
    changes.first_ids[name] = first;
    saved_rows_[name] = rows.size();
  });
  thinned_ = false;
  return changes;
}

// The file gets its final name only once it is readable, so a kill never leaves a broken recording.
Database create_recording_file(const fs::path& path, const RunHeader& header) {
  if (path.has_parent_path()) fs::create_directories(path.parent_path());
  const fs::path draft = fmt::format("{}.{}{}", path.string(), own_process_id(), kDraftExtension);
  try {
    const Access access = write_draft(draft, header);
    move_aside(path);
    fs::rename(draft, path);
    return open_database(path, access);
  } catch (const std::exception&) {
    std::error_code ignored;
    fs::remove(draft, ignored);
    throw;
  }
}

void save_changes(Database& database, const Changes& changes) {
  try {
    database.exec("BEGIN IMMEDIATE");
    replace_rows(database, "header", 0, std::span(&changes.rows.header, 1));
    visit_tables([&](const char* name, TableGrowth, auto member) {
      if (const auto first = changes.first_ids.find(name); first != changes.first_ids.end())
        replace_rows(database, name, first->second, std::span(changes.rows.*member));
    });
    database.exec("COMMIT");
    // The pages that were written are seldom needed again.
    sqlite3_db_release_memory(database.getHandle());
  } catch (const SQLite::Exception&) {
    database.tryExec("ROLLBACK");
    throw;
  }
}

}  // namespace trainpace::inline record

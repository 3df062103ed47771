// How a recording's values go into SQLite and back, through SQLiteCpp. Every failure throws
// SQLite::Exception.
#pragma once

#include <cstdint>

// SQLiteCpp 3.2.1 needs the header above, and does not include it.
#include <SQLiteCpp/Column.h>
#include <SQLiteCpp/Database.h>
#include <sqlite3.h>

#include <cmath>
#include <filesystem>
#include <functional>
#include <optional>
#include <string>

namespace trainpace::inline record {

using SQLite::Database;
using SQLite::Statement;

enum class Access : std::uint8_t { read, write, write_without_locks };

// The file has to exist.
Database open_database(const std::filesystem::path& path, Access access);

// Copies the database into memory.
Database snapshot_of(Database file);

bool is_busy(const SQLite::Exception& error);
bool lacks_locks(const SQLite::Exception& error);

// Parameters count from 1.
template <typename Value>
void bind_value(Statement& statement, int index, const Value& value) {
  if constexpr (requires { value.has_value(); }) {
    value ? bind_value(statement, index, *value) : statement.bind(index);
  } else if constexpr (std::is_same_v<Value, std::string>) {
    statement.bind(index, value);
  } else if constexpr (std::is_floating_point_v<Value>) {
    // SQLite would store NULL, and a loss that has become NaN is worth keeping.
    std::isnan(value) ? statement.bind(index, "nan") : statement.bind(index, value);
  } else {
    statement.bind(index, static_cast<std::int64_t>(value));
  }
}

// The values of one row.
class RowReader {
 public:
  explicit RowReader(sqlite3_value** values) : next_(values) {}

  // Reads the row's next column.
  template <typename Value>
  void read(Value& value) {
    convert(*next_++, value);
  }

 private:
  template <typename Value>
  static void convert(sqlite3_value* stored, Value& value) {
    if constexpr (requires { value.has_value(); }) {
      sqlite3_value_type(stored) == SQLITE_NULL ? value.reset() : convert(stored, value.emplace());
    } else if constexpr (std::is_same_v<Value, std::string>) {
      const auto* bytes = static_cast<const char*>(sqlite3_value_blob(stored));
      value.assign(bytes, bytes + sqlite3_value_bytes(stored));
    } else if constexpr (std::is_floating_point_v<Value>) {
      value = sqlite3_value_type(stored) == SQLITE_TEXT ? std::nan("") : sqlite3_value_double(stored);
    } else {
      value = static_cast<Value>(sqlite3_value_int64(stored));
    }
  }

  sqlite3_value** next_;
};

// Calls `use` for each row of the table, in the order in which they are stored. `columns` is a list in SQL.
void for_each_row(Database& database, const std::string& table, const std::string& columns,
                  const std::function<void(RowReader)>& use);

}  // namespace trainpace::inline record

#include "record/database.hpp"

#include <SQLiteCpp/Backup.h>
#include <sqlite3.h>

namespace trainpace::inline record {

Database open_database(const std::filesystem::path& path, Access access) {
  constexpr int kBusyMilliseconds = 1000;
  const char* const without_locks = sqlite3_vfs_find("unix-none") != nullptr ? "unix-none" : "win32-none";
  // The path is made absolute, or SQLite would give names such as ":memory:" and "file:x" a meaning.
  return {std::filesystem::absolute(path).string().c_str(),
          SQLITE_OPEN_NOMUTEX | (access == Access::read ? SQLITE_OPEN_READONLY : SQLITE_OPEN_READWRITE),
          kBusyMilliseconds, access == Access::write_without_locks ? without_locks : nullptr};
}

Database snapshot_of(Database file) {
  Database copy(":memory:", SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX);
  const int result = SQLite::Backup(copy, file).executeStep();
  if (result != SQLITE_DONE) throw SQLite::Exception(sqlite3_errstr(result), result);
  return copy;
}

// An aggregate function gets all of a row's values in one call. Asking for each takes half as long again.
void for_each_row(Database& database, const std::string& table, const std::string& columns,
                  const std::function<void(RowReader)>& use) {
  struct Reading {
    const std::function<void(RowReader)>* use;
    std::exception_ptr failure;
  } reading{.use = &use};
  const auto step = [](sqlite3_context* context, int, sqlite3_value** values) {
    auto* const own = static_cast<Reading*>(sqlite3_user_data(context));
    try {
      (*own->use)(RowReader(values));
    } catch (const std::exception&) {
      own->failure = std::current_exception();
      sqlite3_result_error_code(context, SQLITE_ABORT);
    }
  };
  // A view in a damaged file must not call it.
  database.check(sqlite3_create_function(database.getHandle(), "take_row", -1,
                                         SQLITE_UTF8 | SQLITE_DIRECTONLY, &reading, nullptr, step,
                                         [](sqlite3_context*) {}));
  const int result = database.tryExec("SELECT take_row(" + columns + ") FROM " + table + " NOT INDEXED");
  if (reading.failure) std::rethrow_exception(reading.failure);
  database.check(result);
}

bool is_busy(const SQLite::Exception& error) { return error.getErrorCode() == SQLITE_BUSY; }

bool lacks_locks(const SQLite::Exception& error) {
  const int code = error.getExtendedErrorCode();
  return code == SQLITE_IOERR_LOCK || code == SQLITE_IOERR_RDLOCK || code == SQLITE_PERM || is_busy(error);
}

}  // namespace trainpace::inline record

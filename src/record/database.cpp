#include "record/database.hpp"

#include <sqlite3.h>

#include <cmath>
#include <limits>
#include <system_error>

namespace trainpace {
namespace {

[[noreturn]] void fail(sqlite3* database) {
  const int code = sqlite3_extended_errcode(database);
  const int cause = sqlite3_system_errno(database);
  const bool from_system = cause != 0 && (code == SQLITE_CANTOPEN || code == SQLITE_IOERR_WRITE);
  throw DatabaseError(code, from_system ? std::generic_category().message(cause) : sqlite3_errmsg(database));
}

const char* file_system_without_locks() {
  return sqlite3_vfs_find("unix-none") != nullptr ? "unix-none" : "win32-none";
}

}  // namespace

bool DatabaseError::is_busy() const { return static_cast<std::uint8_t>(code_) == SQLITE_BUSY; }

bool DatabaseError::lacks_locks() const {
  return code_ == SQLITE_IOERR_LOCK || code_ == SQLITE_IOERR_RDLOCK || code_ == SQLITE_PERM || is_busy();
}

Statement::Statement(sqlite3_stmt* handle) : handle_(handle, sqlite3_finalize) {}

bool Statement::next_row() {
  const int result = sqlite3_step(handle_.get());
  if (result == SQLITE_ROW) return true;
  if (result != SQLITE_DONE) fail(sqlite3_db_handle(handle_.get()));
  sqlite3_reset(handle_.get());
  return false;
}

void Statement::bind_null(int index) { sqlite3_bind_null(handle_.get(), index + 1); }

void Statement::bind_integer(int index, std::int64_t value) {
  sqlite3_bind_int64(handle_.get(), index + 1, value);
}

void Statement::bind_real(int index, double value) {
  // SQLite would store NULL, and a loss that has become NaN is worth keeping.
  if (std::isnan(value)) {
    bind_text(index, "nan");
  } else {
    sqlite3_bind_double(handle_.get(), index + 1, value);
  }
}

void Statement::bind_text(int index, const std::string& value) {
  sqlite3_bind_text64(handle_.get(), index + 1, value.data(), value.size(), SQLITE_TRANSIENT, SQLITE_UTF8);
}

bool Statement::is_null(int index) const { return sqlite3_column_type(handle_.get(), index) == SQLITE_NULL; }

std::int64_t Statement::integer_at(int index) const { return sqlite3_column_int64(handle_.get(), index); }

double Statement::real_at(int index) const {
  if (sqlite3_column_type(handle_.get(), index) == SQLITE_TEXT)
    return std::numeric_limits<double>::quiet_NaN();
  return sqlite3_column_double(handle_.get(), index);
}

std::string Statement::text_at(int index) const {
  const auto* bytes = static_cast<const char*>(sqlite3_column_blob(handle_.get(), index));
  if (bytes == nullptr) return {};
  return {bytes, static_cast<std::size_t>(sqlite3_column_bytes(handle_.get(), index))};
}

Database::Database(const char* name, int flags, const char* file_system)
    : handle_(nullptr, sqlite3_close_v2) {
  sqlite3* opened = nullptr;
  const int result = sqlite3_open_v2(name, &opened, flags, file_system);
  handle_.reset(opened);
  if (result != SQLITE_OK) fail(opened);
  constexpr int kBusyMilliseconds = 1000;
  sqlite3_busy_timeout(opened, kBusyMilliseconds);
}

// The path is made absolute, or SQLite would give names such as ":memory:" and "file:x" a meaning.
Database::Database(const std::filesystem::path& path, Access access)
    : Database(std::filesystem::absolute(path).string().c_str(),
               access == Access::read ? SQLITE_OPEN_READONLY : SQLITE_OPEN_READWRITE,
               access == Access::write_without_locks ? file_system_without_locks() : nullptr) {}

Database Database::snapshot() const {
  Database copy(":memory:", SQLITE_OPEN_READWRITE, nullptr);
  sqlite3_backup* backup = sqlite3_backup_init(copy.handle_.get(), "main", handle_.get(), "main");
  if (backup == nullptr) fail(copy.handle_.get());
  const int result = sqlite3_backup_step(backup, -1);
  sqlite3_backup_finish(backup);
  if (result != SQLITE_DONE) throw DatabaseError(result, sqlite3_errstr(result));
  return copy;
}

void Database::execute(const std::string& sql) {
  if (sqlite3_exec(handle_.get(), sql.c_str(), nullptr, nullptr, nullptr) != SQLITE_OK) fail(handle_.get());
}

Statement Database::prepare(const std::string& sql) {
  sqlite3_stmt* prepared = nullptr;
  if (sqlite3_prepare_v2(handle_.get(), sql.c_str(), -1, &prepared, nullptr) != SQLITE_OK)
    fail(handle_.get());
  return Statement(prepared);
}

std::int64_t Database::number(const std::string& sql) {
  Statement query = prepare(sql);
  return query.next_row() ? query.integer_at(0) : 0;
}

void Database::roll_back() noexcept { sqlite3_exec(handle_.get(), "ROLLBACK", nullptr, nullptr, nullptr); }

}  // namespace trainpace

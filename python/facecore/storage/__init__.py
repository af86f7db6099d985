"""One SQLite file: transactions, migrations, backups and erasure."""

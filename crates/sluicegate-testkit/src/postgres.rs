//! Postgres for tests: a fresh database each, on a given server or on a throwaway cluster.

use std::{
    env, fs,
    io::Write,
    net::{TcpListener, TcpStream},
    os::unix::{
        fs::{MetadataExt, PermissionsExt, chown},
        process::CommandExt,
    },
    path::{Path, PathBuf},
    process::{Child, Command, Stdio},
    sync::OnceLock,
};

use sqlx::{AssertSqlSafe, Connection, PgConnection};

const URL_VARIABLE: &str = "SLUICEGATE_TEST_DATABASE_URL";
/// Postgres refuses to run as root.
const NOBODY: u32 = 65534;

/// An empty database, dropped with this value.
pub struct Database {
    url: String,
    /// Set on a server that outlives the tests.
    cleanup: Option<(String, String)>,
}

impl Database {
    pub fn url(&self) -> &str {
        &self.url
    }
}

/// A fresh database on the server that `SLUICEGATE_TEST_DATABASE_URL` names, or else on a cluster that the tests of
/// this process share. With neither it warns and gives `None`, or panics if `CI` is set.
pub async fn database() -> Option<Database> {
    static SHARED: OnceLock<Option<Cluster>> = OnceLock::new();
    let given = env::var(URL_VARIABLE).ok().filter(|url| !url.is_empty());
    let server = given.clone().or_else(|| SHARED.get_or_init(Cluster::new).as_ref().map(Cluster::url))?;

    let name = format!("sluicegate_test_{}", uuid::Uuid::new_v4().simple());
    execute(&server, format!("CREATE DATABASE {name}")).await.expect("the test database is created");
    let mut url = reqwest::Url::parse(&server).expect("the database URL is a URL");
    url.set_path(&name);
    Some(Database { url: url.into(), cleanup: given.map(|server| (server, name)) })
}

/// Runs SQL on a connection of its own.
pub async fn execute(url: &str, statement: String) -> sqlx::Result<()> {
    let mut connection = PgConnection::connect(url).await?;
    sqlx::raw_sql(AssertSqlSafe(statement)).execute(&mut connection).await?;
    connection.close().await
}

impl Drop for Database {
    fn drop(&mut self) {
        let Some((server, name)) = self.cleanup.take() else { return };
        // The test's own runtime cannot be blocked on from inside it.
        let dropping = std::thread::spawn(move || {
            let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
            runtime.block_on(execute(&server, format!("DROP DATABASE {name} WITH (FORCE)")))
        });
        if let Ok(Err(error)) = dropping.join() {
            eprintln!("a test database was left behind: {error}");
        }
    }
}

/// A Postgres server of one's own, for tests that stop it. It is removed when this value or this process ends.
pub struct Cluster {
    programs: PathBuf,
    directory: PathBuf,
    as_nobody: bool,
    port: u16,
    /// Cleans up when its input closes, which also happens if this process is killed.
    janitor: Child,
}

impl Cluster {
    /// Starts a cluster from the installed programs. Without them it warns and gives `None`, or panics if `CI` is set.
    pub fn new() -> Option<Self> {
        let programs = installed_programs().or_else(|| {
            missing(&format!("POSTGRES WAS NOT TESTED: install its server programs, or set {URL_VARIABLE}"))
        })?;
        let directory = tempfile::Builder::new().prefix("sluicegate-pg-").tempdir().expect("a temporary folder").keep();
        let as_nobody = fs::metadata(&directory).expect("the folder exists").uid() == 0;
        if as_nobody {
            chown(&directory, Some(NOBODY), Some(NOBODY)).expect("root can give a folder away");
        }
        let janitor = command(Path::new("/bin/sh"), as_nobody)
            .args(["-c", r#"read -r _; "$1/pg_ctl" stop -D "$2/data" -m immediate; rm -rf "$2""#, "janitor"])
            .args([&programs, &directory])
            .stdin(Stdio::piped())
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .process_group(0)
            .spawn()
            .expect("a shell starts");

        let mut cluster = Self { programs, directory, as_nobody, port: 0, janitor };
        cluster
            .run("initdb", &["-U", "postgres", "-A", "trust", "-E", "UTF8", "--no-locale", "--no-sync"])
            .expect("initdb");
        // Another process can take the port between finding it free and binding it.
        let started = (0..5).any(|_| {
            cluster.port = free_port();
            cluster.try_start().is_ok()
        });
        assert!(started, "Postgres did not start: {}", cluster.log());
        Some(cluster)
    }

    /// The URL of its `postgres` database.
    pub fn url(&self) -> String {
        format!("postgres://postgres@127.0.0.1:{}/postgres", self.port)
    }

    pub fn port(&self) -> u16 {
        self.port
    }

    /// Restarts the server with TLS, with a certificate and its key in PEM. A client's certificate is not asked for.
    pub fn use_tls(&self, certificate: &Path, key: &Path) {
        let data = self.directory.join("data");
        for (from, name) in [(certificate, "server.crt"), (key, "server.key")] {
            fs::copy(from, data.join(name)).expect("the file is copied");
            if self.as_nobody {
                chown(data.join(name), Some(NOBODY), Some(NOBODY)).expect("root can give a file away");
            }
        }
        fs::write(data.join("postgresql.auto.conf"), "ssl = on\n").expect("the settings are writable");
        self.stop();
        self.start();
    }

    /// Runs one of Postgres's client programs, such as `pg_dump`.
    pub fn client(&self, program: &str, arguments: &[&str]) {
        self.run(program, arguments).expect("the program succeeds");
    }

    /// A path that Postgres's programs may write to.
    pub fn scratch_file(&self, name: &str) -> String {
        self.directory.join(name).to_string_lossy().into_owned()
    }

    /// Stops the server as a crash would, with no checkpoint and no goodbye to its clients.
    pub fn stop(&self) {
        self.run("pg_ctl", &["stop", "-m", "immediate"]).expect("Postgres stops");
    }

    /// Starts a stopped server again, on the same port.
    pub fn start(&self) {
        assert!(self.try_start().is_ok(), "Postgres did not start: {}", self.log());
    }

    fn try_start(&self) -> Result<(), String> {
        // Without fsync a commit still survives a crash of the server, though not one of the machine.
        let settings = format!(
            "-p {} -c listen_addresses=127.0.0.1 -c unix_socket_directories= -c fsync=off -c max_connections=400",
            self.port
        );
        self.run("pg_ctl", &["start", "-w", "-o", &settings, "-l", &self.directory.join("log").to_string_lossy()])
    }

    fn log(&self) -> String {
        fs::read_to_string(self.directory.join("log")).unwrap_or_default()
    }

    fn run(&self, program: &str, arguments: &[&str]) -> Result<(), String> {
        let mut command = command(&self.programs.join(program), self.as_nobody);
        let output = command.args(arguments).env("PGDATA", self.directory.join("data")).output();
        let output = output.map_err(|error| error.to_string())?;
        if output.status.success() { Ok(()) } else { Err(String::from_utf8_lossy(&output.stderr).into_owned()) }
    }
}

impl Drop for Cluster {
    fn drop(&mut self) {
        // Waiting closes the janitor's input.
        let _ = self.janitor.wait();
    }
}

/// Warns that something is not installed and gives `None`, or panics if `CI` is set.
fn missing<T>(warning: &str) -> Option<T> {
    assert!(env::var_os("CI").is_none(), "{warning}");
    // Unlike `eprintln!`, this is not captured by the test harness.
    let _ = writeln!(std::io::stderr(), "\n*** {warning} ***");
    None
}

/// PgBouncer in front of one database, in transaction mode and otherwise as it comes. It ends with this value.
pub struct Pooler {
    pub url: String,
    process: Child,
    _folder: tempfile::TempDir,
}

impl Pooler {
    /// With a pool of two connections, so that clients are sure to share them.
    pub async fn before(database_url: &str) -> Option<Self> {
        let path = env::var_os("PATH").unwrap_or_default();
        let mut programs = env::split_paths(&path).chain(["/usr/sbin".into()]).map(|folder| folder.join("pgbouncer"));
        let program =
            programs.find(|program| program.is_file()).or_else(|| missing("PGBOUNCER WAS NOT TESTED: install it"))?;
        let mut url = reqwest::Url::parse(database_url).expect("the database URL is a URL");
        let (host, user) = (url.host_str().unwrap_or_default(), url.username());
        let password = url.password().map(|password| format!("password={password}")).unwrap_or_default();
        let port = free_port();
        let settings = format!(
            "[databases]\n* = host={host} port={} user={user} {password}\n[pgbouncer]\nlisten_addr = 127.0.0.1\n\
             listen_port = {port}\nunix_socket_dir =\nauth_type = any\npool_mode = transaction\ndefault_pool_size = 2\n",
            url.port().unwrap_or(5432),
        );
        let readable = fs::Permissions::from_mode(0o755);
        let folder = tempfile::Builder::new().permissions(readable).tempdir().expect("a temporary folder");
        let file = folder.path().join("pgbouncer.ini");
        fs::write(&file, settings).expect("the folder is writable");
        let is_root = fs::metadata(&file).expect("the file exists").uid() == 0;
        let process = command(&program, is_root).arg("--quiet").arg(file).spawn().expect("PgBouncer starts");
        url.set_host(Some("127.0.0.1")).ok().and(url.set_port(Some(port)).ok()).expect("the URL has a host");
        let pooler = Self { url: url.into(), process, _folder: folder };
        crate::server::eventually("PgBouncer", async || TcpStream::connect(("127.0.0.1", port)).ok()).await;
        Some(pooler)
    }
}

impl Drop for Pooler {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}

fn free_port() -> u16 {
    TcpListener::bind("127.0.0.1:0").and_then(|free| free.local_addr()).expect("a port").port()
}

fn command(program: &Path, as_nobody: bool) -> Command {
    let mut command = Command::new(program);
    command.current_dir("/");
    if as_nobody {
        command.uid(NOBODY).gid(NOBODY);
    }
    command
}

/// The folder of the server's programs: on the PATH, or where Debian keeps them.
fn installed_programs() -> Option<PathBuf> {
    let path = env::var_os("PATH").unwrap_or_default();
    let debian =
        fs::read_dir("/usr/lib/postgresql").into_iter().flatten().flatten().map(|entry| entry.path().join("bin"));
    env::split_paths(&path)
        .chain(debian)
        .find(|folder| ["initdb", "pg_ctl"].iter().all(|name| folder.join(name).is_file()))
        // The PATH may hold links to only some of them.
        .and_then(|folder| Some(folder.join("initdb").canonicalize().ok()?.parent()?.to_owned()))
}

//! [`AccessControl`] as a class.

use fusejail_policy::dirs::Dirs;
use fusejail_policy::{AccessControl, Package, SessionGrant};
use napi::bindgen_prelude::{Buffer, BufferSlice};
use napi::{Env, Result};
use napi_derive::napi;

use crate::convert::{self, Allowed, Listed, thrown};
use crate::prompt::{Callback, Script};
use crate::task::{Eventually, start};
use crate::terminal;

#[napi(object)]
pub struct Options {
    pub project: Option<String>,
    pub generator: Option<String>,
    pub read: Vec<String>,
    pub write: Vec<String>,
    pub deny: Vec<String>,
    pub unprotect: Vec<String>,
    pub audit_only: bool,
    pub interactive: bool,
}

#[napi]
pub struct Control(AccessControl);

#[napi]
impl Control {
    #[napi(factory)]
    pub fn open(options: Options, prompt: Option<Callback>) -> Result<Self> {
        let mut builder = AccessControl::builder().audit_only(options.audit_only);
        builder = options.project.iter().fold(builder, |builder, path| builder.project(path));
        builder = options.read.iter().fold(builder, |builder, path| builder.read(path));
        builder = options.write.iter().fold(builder, |builder, path| builder.write(path));
        builder = options.deny.iter().fold(builder, |builder, path| builder.deny(path));
        builder = options.unprotect.iter().fold(builder, |builder, path| builder.unprotect(path));
        if let Some(name) = &options.generator {
            builder = builder.package(convert::package(name)?);
        }
        builder = match (options.interactive, prompt) {
            (true, Some(callback)) => builder.prompter(Script(callback)),
            (true, None) if terminal::is_attended() => builder.prompter(terminal::ask),
            _ => builder,
        };
        builder.build().map(Self).map_err(thrown)
    }

    /// Refuses a project that nobody chose, if it would open all of the home folder. Inside a
    /// run, it is the run's project that counts.
    #[napi]
    pub fn check_implicit_project(folder: String) -> Result<()> {
        let dirs = Dirs::from_env().map_err(thrown)?;
        let is_in_run = std::env::var_os(fusejail_policy::control::VARIABLE).is_some();
        if is_in_run || !dirs.home().starts_with(&folder) {
            return Ok(());
        }
        Err(napi::Error::from_reason(format!(
            "{} is too wide to be the project; make a folder for the project, and start there",
            dirs.show(folder.as_ref())
        )))
    }

    #[napi(factory)]
    pub fn permissive() -> Self {
        Self(AccessControl::permissive())
    }

    #[napi]
    pub fn for_package(&self, name: String) -> Result<Self> {
        Ok(Self(self.0.for_package(convert::package(&name)?)))
    }

    #[napi]
    pub fn assert(&self, path: String, operation: String) -> Result<Allowed> {
        self.0.assert(&convert::request(path, operation)?).map(Allowed::from).map_err(thrown)
    }

    #[napi]
    pub fn permits(&self, path: String, operation: String) -> Result<bool> {
        Ok(self.0.permits(&convert::request(path, operation)?))
    }

    #[napi]
    pub fn is_visible(&self, path: String) -> bool {
        self.0.is_visible(path)
    }

    #[napi]
    pub fn check<'env>(
        &self,
        env: &'env Env,
        path: String,
        operation: String,
    ) -> Result<Eventually<'env, Allowed>> {
        let (control, request) = (self.0.clone(), convert::request(path, operation)?);
        start(env, async move { control.check(&request).await.map(Allowed::from) })
    }

    #[napi]
    pub fn request<'env>(
        &self,
        env: &'env Env,
        path: String,
        operation: String,
        remember: String,
    ) -> Result<Eventually<'env, ()>> {
        let (control, scope) = (self.0.clone(), convert::scope(path, operation)?);
        let remember = convert::remember(&remember)?;
        start(env, async move { control.request(&scope, remember).await })
    }

    #[napi]
    pub fn grant_session(&self, path: String, operation: String) -> Result<Grant> {
        let grant = self.0.grant_session(&convert::scope(path, operation)?).map_err(thrown)?;
        Ok(Grant(Some(grant)))
    }

    #[napi]
    pub fn saved_grants(&self) -> Result<Vec<Listed>> {
        let grants = self.0.saved_grants().map_err(thrown)?;
        let listed = grants.iter().map(|grant| Listed {
            generator: grant.generator.as_ref().map(Package::label),
            ..Listed::from(&grant.scope)
        });
        Ok(listed.collect())
    }

    #[napi]
    pub fn revoke(&self, path: String) -> Result<bool> {
        self.0.revoke(path).map_err(thrown)
    }

    #[napi]
    pub fn admit<'env>(&self, env: &'env Env, name: String) -> Result<Eventually<'env, ()>> {
        let (control, package) = (self.0.clone(), convert::package(&name)?);
        start(env, async move { control.admit(&package).await })
    }

    #[napi]
    pub fn admit_module<'env>(
        &self,
        env: &'env Env,
        path: String,
        named: bool,
    ) -> Result<Eventually<'env, Self>> {
        let control = self.0.clone();
        start(env, async move {
            let package = control.admit_module(path.as_ref(), named).await?;
            Ok(Self(control.for_package(package)))
        })
    }

    #[napi]
    pub fn mark_created(&self, paths: Vec<String>) -> Result<()> {
        paths.iter().try_for_each(|path| self.0.mark_created(path)).map_err(thrown)
    }

    #[napi]
    pub fn read_file(&self, path: String) -> Result<Buffer> {
        self.0.files().read(path).map(Buffer::from).map_err(thrown)
    }

    #[napi]
    pub fn write_file(&self, path: String, content: BufferSlice) -> Result<()> {
        self.0.files().write(path, &*content).map_err(thrown)
    }

    #[napi]
    pub fn run_id(&self) -> Option<&str> {
        self.0.run_id()
    }

    #[napi]
    pub fn close(&self, status: Option<i32>) -> Result<()> {
        self.0.close_with(status).map_err(thrown)
    }
}

/// A session grant. JavaScript holds on to it, as collecting it would end the grant.
#[napi]
pub struct Grant(Option<SessionGrant>);

#[napi]
impl Grant {
    #[napi]
    pub fn revoke(&mut self) {
        self.0 = None;
    }
}

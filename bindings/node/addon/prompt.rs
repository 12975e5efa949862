//! Carrying questions to a function in JavaScript.

use std::pin::Pin;

use fusejail_policy::{Answer, Package, Prompter, Question, Subject};
use napi::Status;
use napi::bindgen_prelude::Promise;
use napi::threadsafe_function::ThreadsafeFunction;
use napi_derive::napi;

use crate::convert::{Listed, text};

/// The function. The reference to it is weak, so that it does not keep the process alive.
pub type Callback = ThreadsafeFunction<Asked, Promise<String>, Asked, Status, false, true>;

#[napi(object)]
pub struct Asked {
    pub kind: String,
    pub message: String,
    pub generator: Option<String>,
    pub wanted: Option<String>,
    pub scopes: Vec<Listed>,
    pub can_save: bool,
}

impl From<Question> for Asked {
    fn from(question: Question) -> Self {
        let explained = |(scope, reason): &(_, String)| Listed {
            reason: Some(reason.clone()),
            ..Listed::from(scope)
        };
        let (kind, wanted, scopes) = match &question.subject {
            Subject::Access { wanted, scope, .. } => {
                ("access", Some(text(wanted)), vec![scope.into()])
            }
            Subject::Declared { scopes, .. } => {
                ("declared", None, scopes.iter().map(explained).collect())
            }
            _ => ("admission", None, Vec::new()),
        };
        Self {
            kind: kind.into(),
            message: question.to_string(),
            generator: question.generator.as_ref().map(Package::to_string),
            wanted,
            scopes,
            can_save: question.can_save,
        }
    }
}

pub struct Script(pub Callback);

impl Prompter for Script {
    fn ask(&self, question: Question) -> Pin<Box<dyn Future<Output = Answer> + Send + '_>> {
        Box::pin(async move {
            let answer = async { self.0.call_async_catch(question.into()).await?.await };
            match answer.await.as_deref() {
                Ok("once") => Answer::Once,
                Ok("always") => Answer::Always,
                Ok("never") => Answer::Never,
                Ok("no-to-all") => Answer::NoToAll,
                _ => Answer::No,
            }
        })
    }
}

//! A key-value service: HTTP requests with JSON bodies, handled by `async` functions in a thread pool.

use std::hash::{BuildHasherDefault, DefaultHasher};
use std::sync::{Arc, Mutex};

use indexmap::IndexMap;
use pool::{Delay, Pool, block_on};
use serde_json::{Value, json};

type Store = Mutex<IndexMap<String, Value, BuildHasherDefault<DefaultHasher>>>;

#[derive(Debug)]
enum Failure {
    Malformed(String),
    Incomplete { missing: usize },
    NotFound,
}

struct Request<'a> {
    method: &'a str,
    key: &'a str,
    body: Option<&'a [u8]>,
}

fn parse(bytes: &[u8]) -> Result<Request<'_>, Failure> {
    let mut headers = [httparse::EMPTY_HEADER; 8];
    let mut head = httparse::Request::new(&mut headers);
    let status = head
        .parse(bytes)
        .map_err(|error| Failure::Malformed(error.to_string()))?;
    let httparse::Status::Complete(start) = status else {
        return Err(Failure::Incomplete { missing: 1 });
    };
    let header = head
        .headers
        .iter()
        .find(|header| header.name.eq_ignore_ascii_case("content-length"));
    let length: Option<usize> =
        header.and_then(|header| str::from_utf8(header.value).ok()?.parse().ok());
    let end = start + length.unwrap_or(0);
    if end > bytes.len() {
        return Err(Failure::Incomplete {
            missing: end - bytes.len(),
        });
    }
    let key = head.path.unwrap_or("/").trim_start_matches('/');
    let body = length.map(|_| &bytes[start..end]);
    Ok(Request {
        method: head.method.unwrap_or("GET"),
        key,
        body,
    })
}

fn weight(value: &Value, depth: u32) -> f64 {
    match value {
        Value::Number(number) => number.as_f64().unwrap_or(0.0) / f64::from(depth),
        Value::Array(items) => items.iter().map(|item| weight(item, depth + 1)).sum(),
        Value::Object(fields) => fields.values().map(|field| weight(field, depth + 1)).sum(),
        _ => 1.0,
    }
}

async fn put(store: &Store, key: &str, body: &[u8]) -> Result<Value, Failure> {
    let value: Value =
        serde_json::from_slice(body).map_err(|error| Failure::Malformed(error.to_string()))?;
    let total = weight(&value, 1);
    Delay(2).await;
    let (index, old) = store.lock().unwrap().insert_full(key.to_owned(), value);
    Ok(json!({ "index": index, "weight": total, "replaced": old }))
}

async fn handle(store: &Store, bytes: &[u8], worker: usize) -> Result<String, Failure> {
    let request = parse(bytes)?;
    Delay(1).await;
    let answer = match (request.method, request.body) {
        ("PUT", Some(body)) => put(store, request.key, body).await?,
        ("DELETE", _) => store
            .lock()
            .unwrap()
            .shift_remove(request.key)
            .ok_or(Failure::NotFound)?,
        _ => {
            let mut store = store.lock().unwrap();
            store.sort_keys();
            store.get(request.key).cloned().ok_or(Failure::NotFound)?
        }
    };
    Ok(format!("{worker}: {answer:#}"))
}

fn requests() -> Vec<String> {
    let put = |key: &str, body: &str| {
        format!(
            "PUT /{key} HTTP/1.1\r\nHost: a\r\nContent-Length: {}\r\n\r\n{body}",
            body.len()
        )
    };
    let mut all = vec![put(
        "user",
        r#"{"name": "caf\u00e9\n", "scores": [1, -2.5e2, 30], "admin": false}"#,
    )];
    all.extend((0..6).map(|n| {
        put(
            &format!("item{}", n * 7 % 5),
            &format!("[{n}, {{\"half\": {n}.5}}, null]"),
        )
    }));
    all.extend([
        put("bad", "{\"a\": [1, 2}"),
        put("cut", "[1, 2, 3]").replace("3]", ""),
    ]);
    let heads = [
        "GET /user HTTP/1.1",
        "DELETE /item2 HTTP/1.0",
        "GET /item2 HTTP/1.1",
        "GET /a b c",
    ];
    all.extend(heads.map(|head| format!("{head}\r\n\r\n")));
    all
}

fn main() {
    let store = Arc::new(Store::default());
    let mut pool = Pool::new(3);
    for (number, request) in requests().into_iter().enumerate() {
        let store = Arc::clone(&store);
        let (response, polls) =
            pool.run(move |worker| block_on(handle(&store, request.as_bytes(), worker)));
        match response {
            Ok(text) => println!("{number} after {polls} polls, {text}"),
            Err(Failure::Malformed(reason)) => println!("{number} is malformed: {reason}"),
            Err(Failure::Incomplete { missing }) => println!("{number} lacks {missing} bytes"),
            Err(failure) => println!("{number}: {failure:?}"),
        }
    }
    println!("{:?}", pool.finish());
}

//! Versions, extensions and callers.

use serde_json::json;

use super::probe::*;

cases! {
    "an unknown version is refused": "3.6.2" Must, Lacks, All => |probe| {
        probe.with_header("a2a-version", Some("99.0")).refused("SendMessage", scenario("complete-task"), BAD_VERSION).await?;
    }

    "a version's patch number is ignored": "3.6" Must, Lacks, All => |probe| {
        probe.with_header("a2a-version", Some("1.0.7")).call("SendMessage", scenario("complete-task")).await?;
    }

    "a required extension is required": "3.3.4" Must, Silent, All => |probe| {
        need!(!probe.target.extensions(true).is_empty(), "the card requires no extension");
        let without = probe.with_header(probe.wire.extensions_header(), None);
        without.refused("SendMessage", scenario("complete-task"), NEEDS_EXTENSION).await?;
    }

    "an unknown extension is not activated": "4.6.3" Should, Silent, All => |probe| {
        let (header, mut asked) = (probe.wire.extensions_header(), probe.target.extensions(true));
        asked.extend(probe.target.extensions(false).first().into_iter().chain(&["urn:conformance:unknown"]));
        let asking = probe.wire.with_header(header, Some(&asked.join(", ")));
        let (headers, mut replies) = asking.exchange("SendMessage", scenario("complete-task")).await?;
        first(&mut replies).await?;
        let activated = headers.get(header).and_then(|list| list.to_str().ok()).unwrap_or_default();
        check!(!activated.contains("urn:conformance:unknown"), "the response lists it as activated");
        check!(probe.target.extensions(true).iter().all(|uri| activated.contains(uri)), "the response does not list the required ones");
    }

    "the extended card is as the card says": "3.1.11" Must, Silent, All => |probe| {
        if !probe.can("extendedAgentCard") && probe.target.card["supportsAuthenticatedExtendedCard"] != true {
            return probe.refused("GetExtendedAgentCard", json!({}), UNSUPPORTED).await.map(drop);
        }
        let anonymous = probe.wire.with_header("authorization", None).call("GetExtendedAgentCard", json!({})).await;
        check!(anonymous.is_err(), "it is given without credentials (§13.3)");
        need!(probe.target.has_token, "it needs --token");
        let card = probe.call("GetExtendedAgentCard", json!({})).await?;
        check!(card["name"].is_string() && !list(&card["skills"]).is_empty(), "got {card}");
    }

    "callers do not see each other's tasks": "13.1" Must, Silent, All => |probe| {
        let Some(token) = &probe.target.other_token else { return Err(Verdict::Skip("it needs --other-token".into())) };
        let (task, other) = (probe.parked().await?, probe.with_header("authorization", Some(&format!("Bearer {token}"))));
        for method in ["GetTask", "CancelTask", "SubscribeToTask"].into_iter().take(if probe.can("streaming") { 3 } else { 2 }) {
            other.refused(method, id(&task), NOT_FOUND).await?;
        }
        other.refused("SendMessage", to_task("complete-task", &task), NOT_FOUND).await?;
        if probe.can("pushNotifications") {
            other.refused("ListTaskPushNotificationConfigs", json!({"taskId": task["id"]}), NOT_FOUND).await?;
        }
        if !probe.wire.old {
            let listed = other.call("ListTasks", json!({"contextId": task["contextId"]})).await?;
            check!(list(&listed["tasks"]).is_empty(), "it is in the other's list");
        }
    }
}

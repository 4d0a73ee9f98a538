//! Routes between queues.
//!
//! Header: acl/acl_tdt_queue.h

use parking_lot::Mutex;

use super::read_field;
use crate::args::write_field;
use crate::prelude::*;
use runtime::device::Device;
use runtime::queue;
use runtime::queue::route::{self, Route};
use runtime::table::Table;

pub const ACL_TDT_QUEUE_ROUTE_UNBIND: i32 = 0;
pub const ACL_TDT_QUEUE_ROUTE_BIND: i32 = 1;
pub const ACL_TDT_QUEUE_ROUTE_BIND_ABNORMAL: i32 = 2;

#[repr(i32)]
#[derive(Clone, Copy, Debug, PartialEq, CheckedBitPattern)]
pub enum acltdtQueueRouteParamType {
    ACL_TDT_QUEUE_ROUTE_SRC_UINT32 = 0,
    ACL_TDT_QUEUE_ROUTE_DST_UINT32 = 1,
    ACL_TDT_QUEUE_ROUTE_STATUS_INT32 = 2,
}

#[repr(i32)]
#[derive(Clone, Copy, Debug, PartialEq, CheckedBitPattern)]
pub enum acltdtQueueRouteQueryInfoParamType {
    ACL_TDT_QUEUE_ROUTE_QUERY_MODE_ENUM = 0,
    ACL_TDT_QUEUE_ROUTE_QUERY_SRC_ID_UINT32 = 1,
    ACL_TDT_QUEUE_ROUTE_QUERY_DST_ID_UINT32 = 2,
}

#[repr(i32)]
#[derive(Clone, Copy, Debug, PartialEq, CheckedBitPattern)]
pub enum acltdtQueueRouteQueryMode {
    ACL_TDT_QUEUE_ROUTE_QUERY_SRC = 0,
    ACL_TDT_QUEUE_ROUTE_QUERY_DST = 1,
    ACL_TDT_QUEUE_ROUTE_QUERY_SRC_AND_DST = 2,
    ACL_TDT_QUEUE_ROUTE_QUERY_ABNORMAL = 100,
}

pub struct acltdtQueueRoute;
pub struct acltdtQueueRouteList;
pub struct acltdtQueueRouteQueryInfo;

#[derive(Clone, Copy)]
struct Entry {
    route: Route,
    status: i32,
}

#[derive(Clone, Copy, Default)]
struct Query {
    mode: Option<Enum<acltdtQueueRouteQueryMode>>,
    source: Option<u32>,
    destination: Option<u32>,
}

static ROUTES: Table<Mutex<Entry>> = Table::new("route", ACL_ERROR_INVALID_PARAM);
static LISTS: Table<Mutex<Vec<Entry>>> = Table::new("routeList", ACL_ERROR_INVALID_PARAM);
static QUERIES: Table<Mutex<Query>> = Table::new("queryInfo", ACL_ERROR_INVALID_PARAM);

#[unsafe(no_mangle)]
pub extern "C" fn acltdtCreateQueueRoute(srcId: u32, dstId: u32) -> *mut acltdtQueueRoute {
    let entry = Entry { route: Route { source: srcId, destination: dstId }, status: ACL_TDT_QUEUE_ROUTE_UNBIND };
    boundary_or("acltdtCreateQueueRoute", std::ptr::null_mut(), || Ok(ROUTES.create(Mutex::new(entry))))
}

#[unsafe(no_mangle)]
pub extern "C" fn acltdtDestroyQueueRoute(route: *const acltdtQueueRoute) -> aclError {
    boundary("acltdtDestroyQueueRoute", || ROUTES.remove(route).map(drop))
}

/// Each value has 4 bytes.
#[unsafe(no_mangle)]
pub extern "C" fn acltdtGetQueueRouteParam(
    route: *const acltdtQueueRoute,
    r#type: Enum<acltdtQueueRouteParamType>,
    len: usize,
    paramRetSize: Out<usize>,
    param: Out<c_void>,
) -> aclError {
    boundary("acltdtGetQueueRouteParam", || {
        let Entry { route, status } = *ROUTES.get(route)?.lock();
        let value = match r#type.get("type")? {
            acltdtQueueRouteParamType::ACL_TDT_QUEUE_ROUTE_SRC_UINT32 => route.source,
            acltdtQueueRouteParamType::ACL_TDT_QUEUE_ROUTE_DST_UINT32 => route.destination,
            acltdtQueueRouteParamType::ACL_TDT_QUEUE_ROUTE_STATUS_INT32 => status as u32,
        };
        write_field(value, len, paramRetSize, param)
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn acltdtCreateQueueRouteList() -> *mut acltdtQueueRouteList {
    boundary_or("acltdtCreateQueueRouteList", std::ptr::null_mut(), || Ok(LISTS.create(Mutex::default())))
}

#[unsafe(no_mangle)]
pub extern "C" fn acltdtDestroyQueueRouteList(routeList: *const acltdtQueueRouteList) -> aclError {
    boundary("acltdtDestroyQueueRouteList", || LISTS.remove(routeList).map(drop))
}

/// Copies the route into the list.
#[unsafe(no_mangle)]
pub extern "C" fn acltdtAddQueueRoute(
    routeList: *mut acltdtQueueRouteList,
    route: *const acltdtQueueRoute,
) -> aclError {
    boundary("acltdtAddQueueRoute", || {
        let entry = *ROUTES.get(route)?.lock();
        LISTS.get(routeList).map(|list| list.lock().push(entry))
    })
}

/// Copies an entry of the list into `route`.
#[unsafe(no_mangle)]
pub extern "C" fn acltdtGetQueueRoute(
    routeList: *const acltdtQueueRouteList,
    index: usize,
    route: *mut acltdtQueueRoute,
) -> aclError {
    boundary("acltdtGetQueueRoute", || {
        let entry = LISTS.get(routeList)?.lock().get(index).copied();
        *ROUTES.get(route)?.lock() =
            entry.ok_or_else(|| Error::invalid_param(format!("index {index} is past the end of the list")))?;
        Ok(())
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn acltdtGetQueueRouteNum(routeList: *const acltdtQueueRouteList) -> usize {
    boundary_or("acltdtGetQueueRouteNum", 0, || Ok(LISTS.get(routeList)?.lock().len()))
}

/// Applies a change to every entry, and gives `status` to those where it works.
fn change(list: *mut acltdtQueueRouteList, apply: fn(&Device, &[Route]) -> Vec<Result<()>>, status: i32) -> Result<()> {
    let list = LISTS.get(list)?;
    let mut entries = list.lock();
    let outcomes = apply(queue::current_device()?, &entries.iter().map(|entry| entry.route).collect::<Vec<_>>());
    for (entry, outcome) in entries.iter_mut().zip(&outcomes) {
        entry.status = if outcome.is_ok() { status } else { ACL_TDT_QUEUE_ROUTE_UNBIND };
    }
    outcomes.into_iter().collect::<Result<()>>().map_err(|error| error.with_code(ACL_ERROR_FAILURE))
}

/// Fails unless every entry binds; those that do stay bound. Each destination of a source gets every item.
#[unsafe(no_mangle)]
pub extern "C" fn acltdtBindQueueRoutes(qRouteList: *mut acltdtQueueRouteList) -> aclError {
    boundary("acltdtBindQueueRoutes", || change(qRouteList, route::bind, ACL_TDT_QUEUE_ROUTE_BIND))
}

#[unsafe(no_mangle)]
pub extern "C" fn acltdtUnbindQueueRoutes(qRouteList: *mut acltdtQueueRouteList) -> aclError {
    boundary("acltdtUnbindQueueRoutes", || change(qRouteList, route::unbind, ACL_TDT_QUEUE_ROUTE_UNBIND))
}

#[unsafe(no_mangle)]
pub extern "C" fn acltdtCreateQueueRouteQueryInfo() -> *mut acltdtQueueRouteQueryInfo {
    boundary_or("acltdtCreateQueueRouteQueryInfo", std::ptr::null_mut(), || Ok(QUERIES.create(Mutex::default())))
}

#[unsafe(no_mangle)]
pub extern "C" fn acltdtDestroyQueueRouteQueryInfo(info: *const acltdtQueueRouteQueryInfo) -> aclError {
    boundary("acltdtDestroyQueueRouteQueryInfo", || QUERIES.remove(info).map(drop))
}

/// The values are checked by the query.
#[unsafe(no_mangle)]
pub extern "C" fn acltdtSetQueueRouteQueryInfo(
    param: *mut acltdtQueueRouteQueryInfo,
    r#type: Enum<acltdtQueueRouteQueryInfoParamType>,
    len: usize,
    value: In<c_void>,
) -> aclError {
    use acltdtQueueRouteQueryInfoParamType::*;
    boundary("acltdtSetQueueRouteQueryInfo", || {
        let (query, value) = (QUERIES.get(param)?, read_field::<u32>(value, len)?);
        match r#type.get("type")? {
            ACL_TDT_QUEUE_ROUTE_QUERY_MODE_ENUM => query.lock().mode = Some(Enum::from_raw(value as i32)),
            ACL_TDT_QUEUE_ROUTE_QUERY_SRC_ID_UINT32 => query.lock().source = Some(value),
            ACL_TDT_QUEUE_ROUTE_QUERY_DST_ID_UINT32 => query.lock().destination = Some(value),
        }
        Ok(())
    })
}

/// Empties the list, and fills it with the bound routes that match.
#[unsafe(no_mangle)]
pub extern "C" fn acltdtQueryQueueRoutes(
    queryInfo: *const acltdtQueueRouteQueryInfo,
    qRouteList: *mut acltdtQueueRouteList,
) -> aclError {
    boundary("acltdtQueryQueueRoutes", || {
        let (query, list) = (*QUERIES.get(queryInfo)?.lock(), LISTS.get(qRouteList)?);
        list.lock().clear();
        let found = query.run()?;
        list.lock().extend(found.into_iter().map(|route| Entry { route, status: ACL_TDT_QUEUE_ROUTE_BIND }));
        Ok(())
    })
}

impl Query {
    fn run(self) -> Result<Vec<Route>> {
        use acltdtQueueRouteQueryMode::*;
        let unset = |what| Error::invalid_param(format!("the query's {what} has not been set"));
        let source = || self.source.ok_or_else(|| unset("source id")).map(Some);
        let destination = || self.destination.ok_or_else(|| unset("destination id")).map(Some);
        let (source, destination) = match self.mode.ok_or_else(|| unset("mode"))?.get("the query's mode")? {
            ACL_TDT_QUEUE_ROUTE_QUERY_SRC => (source()?, None),
            ACL_TDT_QUEUE_ROUTE_QUERY_DST => (None, destination()?),
            ACL_TDT_QUEUE_ROUTE_QUERY_SRC_AND_DST => (source()?, destination()?),
            // Both ends of a route outlive it, so none is ever abnormal.
            ACL_TDT_QUEUE_ROUTE_QUERY_ABNORMAL => return queue::current_device().map(|_| Vec::new()),
        };
        let mut routes = route::bound(queue::current_device()?);
        routes.retain(|route| {
            source.is_none_or(|id| id == route.source) && destination.is_none_or(|id| id == route.destination)
        });
        Ok(routes)
    }
}

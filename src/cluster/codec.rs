//! Shipped steps as bytes. What DataFusion can encode goes as a small plan of its own steps.

use std::path::PathBuf;
use std::sync::Arc;

use arrow::datatypes::SchemaRef;
use ballista_core::serde::BallistaPhysicalExtensionCodec;
use datafusion::error::{DataFusionError, Result};
use datafusion::execution::TaskContext;
use datafusion::physical_plan::empty::EmptyExec;
use datafusion::physical_plan::projection::ProjectionExec;
use datafusion_proto::bytes::{physical_plan_from_bytes, physical_plan_to_bytes};
use datafusion_proto::physical_plan::{PhysicalExtensionCodec, PhysicalProtoConverterExtension};
use serde::{Deserialize, Serialize};
use tokio::sync::OnceCell;

use super::shipped::{Role, Scan, ShippedExec};
use crate::engine::SqlError;
use crate::engine::plan::{self, Plan};

/// Tells our steps from Ballista's, whose protobuf never starts with a zero.
const MARK: &[u8] = b"\0logquet ";
/// Follows the mark. Nodes of another version may have other functions, and so give other answers.
const VERSION: &str = concat!(env!("CARGO_PKG_VERSION"), "\n");

#[derive(Serialize, Deserialize)]
enum Encoded {
    /// `conditions` computes them from the table, and `output` has the schema of the scan.
    Scan {
        location: PathBuf,
        conditions: Vec<u8>,
        output: Vec<u8>,
    },
    Join(Vec<u8>),
    Output,
}

#[derive(Debug, Default)]
pub(super) struct Codec(BallistaPhysicalExtensionCodec);

impl PhysicalExtensionCodec for Codec {
    fn try_encode(
        &self,
        step: Plan,
        bytes: &mut Vec<u8>,
        converter: &dyn PhysicalProtoConverterExtension,
    ) -> Result<()> {
        let Some(shipped) = step.downcast_ref::<ShippedExec>() else {
            return self.0.try_encode(step, bytes, converter);
        };
        bytes.extend([MARK, VERSION.as_bytes()].concat());
        serde_json::to_writer(bytes, &encode(&shipped.role)?).map_err(|error| DataFusionError::External(error.into()))
    }

    fn try_decode(
        &self,
        bytes: &[u8],
        inputs: &[Plan],
        context: &TaskContext,
        converter: &dyn PhysicalProtoConverterExtension,
    ) -> Result<Plan> {
        let Some(ours) = bytes.strip_prefix(MARK) else { return self.0.try_decode(bytes, inputs, context, converter) };
        let encoded = ours.strip_prefix(VERSION.as_bytes()).and_then(|json| serde_json::from_slice(json).ok());
        let foreign = || SqlError::new(format!("this node is logquet {}, and the client is not", VERSION.trim()));
        ShippedExec::try_new(decode(encoded.ok_or_else(foreign)?, context)?, inputs.to_vec())
    }
}

fn empty(schema: SchemaRef) -> Plan {
    Arc::new(EmptyExec::new(schema))
}

fn encode(role: &Role) -> Result<Encoded> {
    let bytes = |plan| physical_plan_to_bytes(plan).map(Vec::from);
    Ok(match role {
        Role::Scan(scan) => {
            let named = scan.conditions.iter().enumerate().map(|(at, condition)| (condition.clone(), at.to_string()));
            let conditions = bytes(Arc::new(ProjectionExec::try_new(named, empty(scan.table.clone()))?))?;
            Encoded::Scan { location: scan.location.clone(), conditions, output: bytes(empty(scan.schema.clone()))? }
        }
        Role::Join(join) => {
            let stand_ins = join.children().into_iter().map(|child| empty(child.schema())).collect();
            Encoded::Join(bytes(plan::with_children(join.clone(), stand_ins)?)?)
        }
        Role::Output => Encoded::Output,
    })
}

fn decode(encoded: Encoded, context: &TaskContext) -> Result<Role> {
    let plan = |bytes: &[u8]| physical_plan_from_bytes(bytes, context);
    Ok(match encoded {
        Encoded::Scan { location, conditions, output } => {
            let conditions = plan(&conditions)?;
            let computed =
                conditions.downcast_ref::<ProjectionExec>().ok_or_else(|| SqlError::new("a scan is malformed"))?;
            Role::Scan(Arc::new(Scan {
                location,
                conditions: computed.expr().iter().map(|condition| condition.expr.clone()).collect(),
                table: computed.input().schema(),
                schema: plan(&output)?.schema(),
                store: OnceCell::new(),
            }))
        }
        Encoded::Join(join) => Role::Join(plan(&join)?),
        Encoded::Output => Role::Output,
    })
}

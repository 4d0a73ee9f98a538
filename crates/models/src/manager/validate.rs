//! Checks a run's addresses, sizes and shapes against the model, which makes a [`Request`].

use std::borrow::Cow;

use super::described::Side;
use super::model::Model;
use super::overlap::overlaps;
use super::request::{Request, Shapes};
use compiler::signature::{Axis, Gears, ImageInput, Port};
use error::require;
use error::*;
use runtime::memory::{self, Range};
use tensor::{Dims, TensorType};

impl Model {
    pub fn request<'a>(
        &self,
        inputs: &'a [Range],
        outputs: &'a [Range],
        shapes: &Shapes,
        allocates: bool,
    ) -> Result<Request<'a>> {
        let signature = self.signature();
        self.check_count(Side::Input, inputs.len())?;
        self.check_count(Side::Output, outputs.len())?;
        let gear = signature.gears.as_ref().map_or(Ok(0), |gears| self.choose_gear(gears, shapes))?;
        let aipp_data = &inputs[signature.aipp_data_inputs()];
        let types =
            if self.engine.program.is_some() { self.ranged_types(gear, shapes, aipp_data)? } else { Vec::new() };
        let (own, outputs) = (inputs[..signature.inputs.len()].into(), outputs[..signature.outputs.len()].into());
        let request = Request { inputs: own, aipp_data: aipp_data.into(), outputs, gear, types, allocates };
        for (index, (&buffer, ty)) in request.inputs.iter().zip(self.input_types(&request)).enumerate() {
            if let Some(supplied) = self.supplied_type(index, ty, aipp_data) {
                self.check_size(Side::Input, index, buffer, &supplied)?;
            }
        }
        for (index, &buffer) in inputs.iter().enumerate().take(request.inputs.len() + aipp_data.len()) {
            let ty = self.input_types(&request).get(index).filter(|_| index < request.inputs.len());
            let used = ty.and_then(|ty| self.supplied_type(index, ty, aipp_data)).map_or(buffer.len, |ty| ty.bytes());
            self.check_outside_lent_blocks(Side::Input, index, Range::new(buffer.address, used))?;
        }
        if let Some(types) = self.static_output_types(&request) {
            self.check_outputs(&request, types)?;
        }
        Ok(request)
    }

    /// The variables' types come last.
    pub(super) fn input_types<'a>(&'a self, request: &'a Request<'_>) -> &'a [TensorType] {
        match self.engine.program {
            Some(_) => &request.types,
            None => self.engine.plans[request.gear].inputs(),
        }
    }

    pub(super) fn static_output_types(&self, request: &Request<'_>) -> Option<&[TensorType]> {
        self.engine.plans.get(request.gear).filter(|_| self.engine.program.is_none())?.outputs()
    }

    /// Plans the run, and checks the output buffers against the result. `None` if a shape depends on data.
    pub fn output_types(&self, request: &Request<'_>) -> Result<Option<Cow<'_, [TensorType]>>> {
        let Some(program) = &self.engine.program else { return Ok(self.static_output_types(request).map(Cow::from)) };
        let plan = program.plan(&request.types)?;
        let Some(types) = plan.outputs() else { return Ok(None) };
        self.check_outputs(request, types)?;
        Ok(Some(types.to_vec().into()))
    }

    fn check_count(&self, side: Side, given: usize) -> Result<()> {
        let (needed, is_ranged) = (self.described.ports(side).len(), self.signature().ranged);
        if given == needed || is_ranged && given > needed {
            return Ok(());
        }
        let lacks_selector = side == Side::Input && self.signature().gears.is_some() && given + 1 == needed;
        let hint = if lacks_selector { ", one of which selects the gear" } else { "" };
        let message =
            format!("the {0} dataset has {given} buffers, but the model has {needed} {0}s{hint}", side.name());
        Err(Error::new(if is_ranged { ACL_ERROR_INVALID_PARAM } else { ACL_ERROR_GE_PARAM_INVALID }, message))
    }

    fn check_outputs(&self, request: &Request<'_>, types: &[TensorType]) -> Result<()> {
        for (index, (&buffer, ty)) in request.outputs.iter().zip(types).enumerate() {
            if buffer.address != 0 || !(request.allocates || self.tied_input(index).is_some()) {
                self.check_output_size(request, index, buffer, ty)?;
            }
        }
        self.check_outputs_disjoint(request, types)
    }

    /// Public programs declare too few bytes for a range model's output, and a card writes it all the same. So the
    /// output may run past its declared size, while it stays in its block and off the inputs.
    pub(super) fn check_output_size(
        &self,
        request: &Request<'_>,
        index: usize,
        buffer: Range,
        ty: &TensorType,
    ) -> Result<()> {
        self.check_size(Side::Output, index, buffer, ty).or_else(|too_short| {
            let excess = Range::new(buffer.end(), ty.bytes().saturating_sub(buffer.len));
            let fits =
                memory::find(buffer.address).is_some_and(|block| excess.end() <= block.range.end() - block.padding);
            let is_free = !request.inputs.iter().chain(&*request.aipp_data).any(|&input| overlaps(input, excess));
            if self.signature().ranged && fits && is_free { Ok(()) } else { Err(too_short) }
        })
    }

    pub(super) fn check_size(&self, side: Side, index: usize, buffer: Range, ty: &TensorType) -> Result<()> {
        let needed = ty.bytes();
        if needed == 0 || buffer.address != 0 && buffer.len >= needed {
            return Ok(());
        }
        let has = if buffer.address == 0 { "a NULL address".to_owned() } else { format!("{} bytes", buffer.len) };
        let message = format!("{} has {has}, but {ty} needs {needed} bytes", self.label(side, index));
        Err(Error::new(ACL_ERROR_GE_FAILURE, message).labelled("E13025", "Invalid_Tensor_Size"))
    }

    /// The one that a setter recorded, or else the one that the tensor descs show, or else the largest.
    fn choose_gear(&self, gears: &Gears, shapes: &Shapes) -> Result<usize> {
        if let Some(values) = &shapes.gear {
            return gears.position(values);
        }
        let shown = |position: &usize| {
            (0..self.signature().inputs.len()).all(|index| {
                let port = &self.described.ports(Side::Input)[index].port;
                let given = shapes.of_input(index).filter(|dims| *dims != port.dims());
                let own = port.ty(&gears.list[*position].values);
                given.zip(own).is_none_or(|(given, own)| given.iter().map(|&dim| dim as usize).eq(own.dims))
            })
        };
        let mut candidates = [gears.largest].into_iter().chain(0..gears.list.len());
        candidates.find(shown).ok_or_else(|| gears.no_match(shapes.dims.iter().flatten().collect::<Vec<_>>()))
    }

    fn ranged_types(&self, gear: usize, shapes: &Shapes, aipp_data: &[Range]) -> Result<Vec<TensorType>> {
        let signature = self.signature();
        let gear_values = signature.gears.as_ref().map(|gears| &gears.list[gear].values[..]);
        let input_type = |(index, port): (usize, &Port)| {
            let image = signature.image_input(index);
            let ty = match shapes.of_input(index).filter(|_| gear_values.is_none() && image.is_none()) {
                _ if image.is_some_and(ImageInput::is_dynamic) && gear_values.is_none() && port.ty(&[]).is_none() => {
                    self.dims_after_aipp(index, aipp_data).and_then(|dims| within_range(port, &dims))
                }
                Some(dims) => within_range(port, dims),
                None => port.ty(gear_values.unwrap_or_default()).ok_or_else(|| {
                    Error::invalid_param("its shape varies, and the dataset has no tensor desc for it")
                        .with_solution("Call aclmdlSetDatasetTensorDesc before the run.")
                }),
            };
            ty.map_err(|error| error.within(self.label(Side::Input, index)))
        };
        let inputs = signature.inputs.iter().enumerate().map(input_type);
        inputs.chain(self.engine.variable_types.iter().cloned().map(Ok)).collect()
    }
}

fn within_range(port: &Port, given: &[i64]) -> Result<TensorType> {
    let dims = given.iter().map(|&dim| usize::try_from(dim).ok()).collect::<Option<Dims>>();
    let dims = dims.ok_or_else(|| Error::invalid_param(format!("the shape {given:?} has a negative dim")))?;
    require!(
        port.admits(&dims),
        ACL_ERROR_INVALID_PARAM,
        "the shape {given:?} is outside the compiled [{}]",
        port.axes.iter().flatten().map(Axis::to_string).collect::<Vec<_>>().join(", ")
    );
    let ty = TensorType { dtype: port.dtype, dims };
    ty.check_size().map_err(|error| Error::invalid_param(error.message))?;
    Ok(ty)
}
